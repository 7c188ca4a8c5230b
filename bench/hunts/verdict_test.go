package main

import (
	"strings"
	"testing"
)

func TestOnlyANamedAnswerAndAQuietFixWin(t *testing.T) {
	const growing, quiet = "app\nGrowing by 1 MiB/s.\n", "app\nNothing is growing over 12s.\n"
	h := hunt{answers: []string{"pool.go:11"}}
	for _, c := range []struct {
		name, before, after string
		won                 bool
	}{
		{"named, then quiet", growing + "made at pool.go:11\n", quiet, true},
		{"another line", growing + "made at pool.go:118\n", quiet, false},
		{"another file", growing + "made at spool.go:11\n", quiet, false},
		{"below the screen", growing + strings.Repeat("\n", screenLines-2) + "made at pool.go:11\n", quiet, false},
		{"only among the largest", quiet + "made at pool.go:11\n", quiet, false},
		{"a false alarm after the fix", growing + "made at pool.go:11\n", growing, false},
		{"no verdict after the fix", growing + "made at pool.go:11\n", "Too short to tell.\n", false},
	} {
		if got := judge(h, &outcome{explanation: c.before}, &outcome{explanation: c.after}).won(); got != c.won {
			t.Errorf("%s: won is %v, want %v", c.name, got, c.won)
		}
	}
}
