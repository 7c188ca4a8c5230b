package display

import "testing"

func TestShortName(t *testing.T) {
	for name, want := range map[string]string{
		"":                                  "",
		"main.main":                         "main.main",
		"v2.Run":                            "v2.Run",
		"net/http.(*conn).serve":            "http.(*conn).serve",
		"example.com/pool/v2.New":           "pool/v2.New",
		"pool/v12.(*Pool).run":              "pool/v12.(*Pool).run",
		"example.com/pool/v2/queue.New":     "queue.New",
		"example.com/v.New":                 "v.New",
		"example.com/vault2.New":            "vault2.New",
		"example.com/set.Of[net/http.Conn]": "set.Of[net/http.Conn]",
	} {
		if got := ShortName(name); got != want {
			t.Errorf("ShortName(%q) = %q, want %q", name, got, want)
		}
	}
}
