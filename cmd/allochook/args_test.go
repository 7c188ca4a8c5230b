package main

import (
	"slices"
	"strings"
	"testing"
	"testing/quick"
)

func TestWithToolexec(t *testing.T) {
	const flag = "-toolexec='/a b/allochook'"
	for args, want := range map[string][]string{
		"build":                     {"build", flag},
		"test -race ./...":          {"test", flag, "-race", "./..."},
		"build -C dir .":            {"build", "-C", "dir", flag, "."},
		"build --C=dir .":           {"build", "--C=dir", flag, "."},
		"build -C":                  {"build", "-C", flag},
		"test . -args -toolexec=x":  {"test", flag, ".", "-args", "-toolexec=x"},
		"build -toolexec=other .":   nil,
		"build -a --toolexec other": nil,
	} {
		got, err := withToolexec(strings.Fields(args), "/a b/allochook")
		if !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%s: got %q, %v; want %q", args, got, err, want)
		}
	}
}

func TestParseToolchain(t *testing.T) {
	for line, want := range map[string][]string{
		"compile version go1.26.8":                        {"go1.26.8"},
		"compile version go1.26.8 X:arenas,runtimefreegc": {"go1.26.8", "arenas", "runtimefreegc"},
		"compile version go1.27rc1-X:nogreenteagc":        {"go1.27rc1", "nogreenteagc"},
		"": {""},
	} {
		toolchain := parseToolchain(line)
		if got := append([]string{toolchain.Version}, toolchain.Experiments...); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func roundTrips(args []string) bool {
	var escaped, quoted strings.Builder
	var unquotable bool
	for _, arg := range args {
		escaped.WriteString(strings.NewReplacer(`\`, `\\`, "\n", `\n`).Replace(arg) + "\n")
		quoted.WriteString(`"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`).Replace(arg) + "\"\n")
		unquotable = unquotable || arg == "" || arg[0] == '"' || strings.ContainsAny(arg, "\r\ufeff")
	}
	return slices.Equal(splitResponse(quoted.String()), args) &&
		(unquotable || slices.Equal(splitResponse(escaped.String()), args))
}

func TestSplitResponse(t *testing.T) {
	if got := splitResponse("\ufeff-p\r\n\r\nruntime"); !slices.Equal(got, []string{"-p", "runtime"}) {
		t.Errorf("with a BOM, CRLF and a blank line: got %q", got)
	}
	if err := quick.Check(roundTrips, nil); err != nil {
		t.Error(err)
	}
}

func FuzzSplitResponse(f *testing.F) {
	f.Add("a b\\n$\"", "C:\\new\nline")
	f.Fuzz(func(t *testing.T, a, b string) {
		splitResponse(a)
		if !roundTrips([]string{a, b}) {
			t.Errorf("%q and %q do not come back", a, b)
		}
	})
}
