// Command allochook builds, tests and runs Go programs with allocprof's hooks
// in the runtime's allocator and sweeper. It changes nothing in GOROOT.
//
//	allochook build|test|run|install [the go command's own flags and arguments]
//	go build -toolexec=allochook
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/allocprof/allocprof/internal/hooks/patch"
	"github.com/allocprof/allocprof/internal/hooks/table"
)

const usage = `allochook runs the go command with allocprof's hooks in the runtime.

usage: allochook build|test|run|install [the go command's flags and arguments]
       allochook version
       go build -toolexec=allochook ...

The first build compiles the standard library again; later ones are cached.
A hooked program records to FILE by itself if ALLOCPROF_RECORD=FILE is set.

Example:
  allochook test ./...
`

func main() {
	err := run(os.Args[1:])
	var exit *exec.ExitError
	switch {
	case errors.As(err, &exit):
		os.Exit(max(exit.ExitCode(), 1))
	case err != nil:
		fmt.Fprintln(os.Stderr, "allochook:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 0:
	case slices.Contains([]string{"build", "test", "run", "install"}, args[0]):
		return runGo(args)
	case slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]):
		fmt.Print(usage)
		return nil
	case args[0] == "version":
		fmt.Printf("allochook table version %d, patch %s\n", table.HooksVersion, patch.ID())
		return nil
	case isTool(args):
		return runTool(args[0], args[1:])
	default:
		fmt.Fprintf(os.Stderr, "allochook: unknown command %q\n\n", args[0])
	}
	fmt.Fprint(os.Stderr, usage)
	os.Exit(2)
	return nil
}

// isTool reports whether the go command is calling. It gives its own tools by
// path, and asks the C compiler, by name, for its identity.
func isTool(args []string) bool {
	return filepath.Base(args[0]) != args[0] || slices.Contains(args, "-###")
}

func runGo(args []string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("cannot find its own executable: %w", err)
	}
	args, err = withToolexec(args, self)
	if err != nil {
		return err
	}
	return become("go", args)
}

// withToolexec adds the -toolexec flag to the arguments of the go command.
func withToolexec(args []string, self string) ([]string, error) {
	for _, arg := range slices.Concat(args, strings.Fields(os.Getenv("GOFLAGS"))) {
		if arg == "-args" || arg == "--" {
			break
		}
		if flagName(arg) == "toolexec" {
			return nil, errors.New("-toolexec is already given, and the go command takes only one")
		}
	}
	// The go command splits the value at spaces, and has quotes but no escapes.
	quote := "'"
	if strings.Contains(self, quote) {
		quote = `"`
	}
	if strings.Contains(self, quote) {
		return nil, fmt.Errorf("its own path has both kinds of quote: %s", self)
	}
	at := 1
	if len(args) > 1 && flagName(args[1]) == "C" { // must stay first
		if at = 2; !strings.Contains(args[1], "=") {
			at = min(3, len(args))
		}
	}
	return slices.Insert(slices.Clone(args), at, "-toolexec="+quote+self+quote), nil
}

func flagName(arg string) string {
	if !strings.HasPrefix(arg, "-") {
		return ""
	}
	name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name
}

// become replaces this process with the program, so that signals and the exit
// status need no relay. Where the system cannot, it runs it as a child.
func become(program string, args []string) error {
	path, err := exec.LookPath(program)
	if err != nil {
		return err
	}
	_ = syscall.Exec(path, append([]string{program}, args...), os.Environ())
	return child(path, args).Run()
}

func child(program string, args []string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd
}
