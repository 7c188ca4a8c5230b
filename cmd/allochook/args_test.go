package main

import (
	"slices"
	"strings"
	"testing"
	"testing/quick"
)

func TestHookedArguments(t *testing.T) {
	for _, c := range []struct {
		args, goflags string
		recording     bool
		want          string // HOOK is our -toolexec, and + joins what is one argument
	}{
		{args: "build", want: "build HOOK"},
		{args: "vet ./...", want: "vet HOOK ./..."},
		{args: "test -race ./...", want: "test HOOK -race ./..."},
		{args: "build -C dir .", want: "build -C dir HOOK ."},
		{args: "build --C=dir .", want: "build --C=dir HOOK ."},
		{args: "-C dir build .", want: "build -C dir HOOK ."},
		{args: "-C=dir test", want: "test -C=dir HOOK"},
		{args: "build -C", want: "build HOOK -C"},
		{args: "build -toolexec", want: "build HOOK -toolexec"},

		{args: "build -toolexec=other .", want: "build HOOK+other ."},
		{args: "build -toolexec=first -a --toolexec other .", want: "build HOOK+other -a ."},
		{args: "run -tags a -ldflags -s -toolexec=other .", want: "run HOOK+other -tags a -ldflags -s ."},
		{args: "test ./a ./b -update -toolexec=other", want: "test HOOK+other ./a ./b -update"},
		{args: "test . -run X -toolexec=other", want: "test HOOK+other . -run X"},
		{args: "build", goflags: "-a -toolexec=other", want: "build HOOK+other"},
		{args: "build", goflags: ` '-toolexec="/c d" -v' -a`, want: `build HOOK+"/c+d"+-v`},
		{args: "build", goflags: `"-ldflags=-s -toolexec=x"`, want: "build HOOK"},
		{args: "build -toolexec=flag", goflags: "-toolexec=other", want: "build HOOK+flag"},
		{args: "build -toolexec=", goflags: "-toolexec=other", want: "build HOOK"},

		{args: "run . -toolexec=x", want: "run HOOK . -toolexec=x"},
		{args: "run -race main.go -toolexec x", want: "run HOOK -race main.go -toolexec x"},
		{args: "run -ldflags -s . -toolexec=x", want: "run HOOK -ldflags -s . -toolexec=x"},
		{args: "test . -args -toolexec=x", want: "test HOOK . -args -toolexec=x"},
		{args: "test . -- -toolexec=x", want: "test HOOK . -- -toolexec=x"},
		{args: "test . -v word -toolexec=x", want: "test HOOK . -v word -toolexec=x"},

		{args: "test .", recording: true, want: "test HOOK -count=1 ."},
		{args: "test -count=3 .", recording: true, want: "test HOOK -count=1 -count=3 ."},
		{args: "test .", goflags: "-count=3", recording: true, want: "test HOOK ."},
		{args: "run .", recording: true, want: "run HOOK ."},
	} {
		want := strings.Fields(c.want)
		for i := range want {
			want[i] = strings.NewReplacer("HOOK", "-toolexec='/a b/allochook'", "+", " ").Replace(want[i])
		}
		command, ok := parseGoCommand(strings.Fields(c.args))
		got, err := command.hooked("/a b/allochook", splitQuoted(c.goflags), c.recording)
		if !ok || err != nil || !slices.Equal(got, want) {
			t.Errorf("%s, with GOFLAGS=%s: got %q, %v; want %q", c.args, c.goflags, got, err, want)
		}
	}
	for _, args := range []string{"", "-C", "-C build", "-C dir", "-C dir list", "-race build"} {
		if _, ok := parseGoCommand(strings.Fields(args)); ok {
			t.Errorf("%q is taken for a go command", args)
		}
	}
}

func TestSplitQuotedUndoesQuoting(t *testing.T) {
	err := quick.Check(func(words []string) bool {
		var text string
		for i := range words {
			quote := `'"`[i%2:][:1]
			words[i] = strings.ReplaceAll(words[i], quote, "") + ` \`
			text += quote + words[i] + quote + "\t"
		}
		return slices.Equal(splitQuoted(text), words)
	}, nil)
	if err != nil {
		t.Error(err)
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
