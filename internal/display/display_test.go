package display

import (
	"math"
	"strings"
	"testing"
	"testing/quick"
	"unicode"
	"unicode/utf8"
)

func TestFigures(t *testing.T) {
	for _, c := range [][2]string{
		{Bytes(0), "0 B"}, {Bytes(1023), "1023 B"}, {Bytes(1024), "1.00 KiB"}, {Bytes(-3 << 19), "-1.50 MiB"},
		{Bytes(10239), "10.0 KiB"}, {Bytes(102399), "100 KiB"}, {Bytes(1<<20 - 1), "1.00 MiB"},
		{Bytes(math.MaxInt64), "8.00 EiB"}, {Bytes(math.MinInt64), "-8.00 EiB"},
		{Count(0), "0"}, {Count(-999), "-999"}, {Count(1234567), "1,234,567"}, {Count(math.MinInt64), "-9,223,372,036,854,775,808"},
		{Percent(1, 8), "12.5%"}, {Percent(-1, -4), "-25.0%"}, {Percent(1, 0), "-"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		`</script><b>"\`: `</script><b>"\`, "π世界\uFFFD": "π世界\uFFFD",
		"a\tb\n": `a\tb\n`, "\x1b[2J\x7f": `\x1b[2J\x7f`, "\xff": `\xff`, "\u202eevil\u2028": `\u202eevil\u2028`,
	} {
		if got := Safe(text); got != want {
			t.Errorf("Safe(%q) = %q, want %q", text, got, want)
		}
	}
	printable := func(raw []byte, text string) bool {
		safe := Safe(string(raw) + text)
		return utf8.ValidString(safe) && !strings.ContainsFunc(safe, unicode.IsControl) && Safe(safe) == safe
	}
	if err := quick.Check(printable, nil); err != nil {
		t.Error(err)
	}
}
