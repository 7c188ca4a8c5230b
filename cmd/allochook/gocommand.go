package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

var goVerbs = []string{"build", "test", "run", "install", "vet"}

// switches are the flags of those verbs that take no value.
var switches = strings.Fields("a artifacts asan benchmem buildvcs c cover failfast fullpath json linkshared modcacherw msan n race short trimpath v work x")

// goCommand is a command line of the go command.
type goCommand struct {
	verb  string
	chdir []string // the -C flag, which must come first
	args  []string
}

// parseGoCommand takes -C before or after the verb, as the go command does.
func parseGoCommand(args []string) (c goCommand, ok bool) {
	takeChdir := func() {
		if len(args) == 0 || c.chdir != nil {
			return
		}
		if name, _, hasValue := splitFlag(args[0]); name == "C" && hasValue {
			c.chdir, args = args[:1], args[1:]
		} else if name == "C" && len(args) > 1 {
			c.chdir, args = args[:2], args[2:]
		}
	}
	if takeChdir(); len(args) == 0 || !slices.Contains(goVerbs, args[0]) {
		return c, false
	}
	c.verb, args = args[0], args[1:]
	takeChdir()
	c.args = args
	return c, true
}

func (c goCommand) run() error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find its own executable: %w", err)
	}
	// Not os.Getenv, which misses what "go env -w" saved.
	ask := exec.Command("go", slices.Concat([]string{"env"}, c.chdir, []string{"GOFLAGS"})...)
	ask.Stderr = os.Stderr
	goflags, err := ask.Output()
	if err != nil {
		return err
	}
	args, err := c.hooked(self, splitQuoted(string(goflags)), os.Getenv("ALLOCPROF_RECORD") != "")
	if err != nil {
		return err
	}
	return become("go", args)
}

// hooked returns the arguments that make the go command call self for each tool.
// It takes only one -toolexec, so the user's own goes behind self.
func (c goCommand) hooked(self string, goflags []string, recording bool) ([]string, error) {
	// The go command splits the value at spaces, and has quotes but no escapes.
	quote := "'"
	if strings.Contains(self, quote) {
		quote = `"`
	}
	if strings.Contains(self, quote) {
		return nil, fmt.Errorf("its own path has both kinds of quote: %s", self)
	}
	args, other, given := c.cutToolexec()
	if !given {
		other, _ = lastValue(goflags, "toolexec")
	}
	flags := []string{strings.TrimSpace("-toolexec=" + quote + self + quote + " " + other)}
	// A cached result runs nothing, and so records nothing. Any -count turns the
	// cache off, and one that the user gives later overrides this.
	if _, counted := lastValue(goflags, "count"); c.verb == "test" && recording && !counted {
		flags = append(flags, "-count=1")
	}
	return slices.Concat([]string{c.verb}, c.chdir, flags, args), nil
}

// cutToolexec takes the go command's -toolexec out of the arguments, and leaves
// one that is meant for the program or the test.
func (c goCommand) cutToolexec() (rest []string, toolexec string, given bool) {
	var inPackages, pastPackages bool
	for args := c.args; len(args) > 0; {
		name, value, hasValue := splitFlag(args[0])
		if args[0] == "--" || name == "args" || name == "" && (c.verb == "run" || pastPackages) {
			return append(rest, args...), toolexec, given
		}
		pastPackages = pastPackages || inPackages && name != ""
		inPackages = name == ""
		words := 1
		// Tests and analyzers have switches of their own, which we cannot list.
		if name != "" && !hasValue && len(args) > 1 && !slices.Contains(switches, name) &&
			(c.verb == "run" || !strings.HasPrefix(args[1], "-")) {
			words, value, hasValue = 2, args[1], true
		}
		if name == "toolexec" && hasValue {
			toolexec, given = value, true
		} else {
			rest = append(rest, args[:words]...)
		}
		args = args[words:]
	}
	return rest, toolexec, given
}

// splitFlag returns an empty name if arg is no flag.
func splitFlag(arg string) (name, value string, hasValue bool) {
	if !strings.HasPrefix(arg, "-") {
		return "", "", false
	}
	return strings.Cut(strings.TrimLeft(arg, "-"), "=")
}

func lastValue(goflags []string, flag string) (string, bool) {
	for _, arg := range slices.Backward(goflags) {
		if name, value, _ := splitFlag(arg); name == flag {
			return value, true
		}
	}
	return "", false
}

// splitQuoted splits GOFLAGS. Only a quote that starts a word counts, and one
// that is never closed is left for the go command to report.
func splitQuoted(text string) []string {
	const spaces = " \t\r\n"
	var words []string
	for text = strings.TrimLeft(text, spaces); text != ""; text = strings.TrimLeft(text, spaces) {
		word, rest := text, ""
		if text[0] == '"' || text[0] == '\'' {
			word, rest, _ = strings.Cut(text[1:], text[:1])
		} else if end := strings.IndexAny(text, spaces); end >= 0 {
			word, rest = text[:end], text[end:]
		}
		words, text = append(words, word), rest
	}
	return words
}
