package pproflabel

import "testing"

func TestEscape(t *testing.T) {
	for key, want := range map[string]string{
		"": "", "route": "route", "user.id": "user.id", "user.": "user.",
		Type: "user.type", Tag: "user.tag", Memory: "user.memory", Stack: "user.stack", Bytes: "user.bytes",
		"user.tag": "user.user.tag",
	} {
		if got := Escape(key); got != want || Unescape(got) != key {
			t.Errorf("%q is written as %q and read as %q, want it written as %q", key, got, Unescape(got), want)
		}
	}
}
