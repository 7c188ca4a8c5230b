package main

import (
	"bytes"
	"flag"
	"slices"
	"strings"
	"testing"
)

// result is what one run of the program left behind.
type result struct {
	stdout, stderr string
	status         int
}

// allocprof runs the program in this process.
func allocprof(t *testing.T, stdin string, args ...string) result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), args, streams{in: strings.NewReader(stdin), out: &stdout, err: &stderr})
	return result{stdout.String(), stderr.String(), status}
}

// succeeds returns the standard output of a run that must have worked.
func (r result) succeeds(t *testing.T) string {
	t.Helper()
	if r.status != 0 {
		t.Fatalf("exit status %d: %s", r.status, r.stderr)
	}
	return r.stdout
}

// fails checks the exit status, and that the message says each of the phrases.
func (r result) fails(t *testing.T, status int, phrases ...string) {
	t.Helper()
	if r.status != status {
		t.Errorf("exit status %d, want %d; stderr: %s", r.status, status, r.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.stderr, phrase) {
			t.Errorf("stderr does not say %q: %s", phrase, r.stderr)
		}
	}
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	list := allocprof(t, "", "-h").succeeds(t)
	for _, c := range commands {
		if !strings.Contains(list, "  "+c.name+" ") {
			t.Errorf("allocprof -h does not list %s", c.name)
		}
		help := allocprof(t, "", c.name, "-h").succeeds(t)
		if _, example, _ := strings.Cut(help, "Example:\n"); !strings.Contains(example, "allocprof "+c.name) {
			t.Errorf("%s -h has no example:\n%s", c.name, help)
		}
		if other := allocprof(t, "", "help", c.name).succeeds(t); other != help {
			t.Errorf("help %s differs from %[1]s -h", c.name)
		}
		allocprof(t, "", c.name, "-no-such-flag").fails(t, exitUsage, "-no-such-flag", "usage: allocprof "+c.name)
	}
}

func TestMissingOrUnknownCommand(t *testing.T) {
	allocprof(t, "").fails(t, exitUsage, "usage: allocprof COMMAND")
	allocprof(t, "", "tpo").fails(t, exitUsage, `unknown command "tpo"`)
}

func TestFlagsGoAnywhere(t *testing.T) {
	for line, want := range map[string][]string{
		"-o x -cum a b":        {"a", "b"},
		"a b -cum -o x":        {"a", "b"},
		"a --o=x - -cum b":     {"a", "-", "b"},
		"-cum -o x -- -o -- a": {"-o", "--", "a"},
	} {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		out, cum := flags.String("o", "", ""), flags.Bool("cum", false, "")
		got, err := parseFlags(flags, strings.Fields(line))
		if err != nil || !slices.Equal(got, want) || *out != "x" || !*cum {
			t.Errorf("%s: operands %q, -o %q, -cum %v, error %v", line, got, *out, *cum, err)
		}
	}
}
