// Command tally turns the output of "go test -json" into that of a plain
// "go test", and adds a line for each result to a file that CI sums up.
//
//	go test -json ... | tally LABEL FILE
//
// A line is "pass", "fail" or "skip", a tab, and the test's name. tally exits
// with status 1 if anything failed, or if no test passed.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: go test -json ... | tally LABEL FILE")
	}
	results, err := os.OpenFile(os.Args[2], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	t := tally{label: os.Args[1], screen: os.Stdout, results: results}
	if err := errors.Join(t.read(os.Stdin), results.Close()); err != nil {
		log.Fatalf("%s: %v", t.label, err)
	}
}

// event is a line of "go test -json".
type event struct{ Action, Package, Test, Output string }

type tally struct {
	label           string
	screen, results io.Writer

	running        map[string]*packageRun
	passed, failed int
}

type packageRun struct {
	output     map[string][]string // of each unfinished test; "" is the package's own
	testFailed bool
}

func (t *tally) read(in io.Reader) error {
	t.running = map[string]*packageRun{}
	for lines := bufio.NewReader(in); ; {
		line, err := lines.ReadBytes('\n')
		var e event
		switch {
		case json.Unmarshal(line, &e) != nil:
			_, _ = t.screen.Write(line)
		case e.Package == "": // from the build
			fmt.Fprint(t.screen, e.Output)
		default:
			t.add(e)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.running)) { // the go command died
		t.add(event{Action: "fail", Package: name})
	}
	switch {
	case t.failed > 0:
		return fmt.Errorf("%d failed", t.failed)
	case t.passed == 0:
		return errors.New("no test passed")
	}
	return nil
}

func (t *tally) add(e event) {
	run := t.running[e.Package]
	if run == nil {
		run = &packageRun{output: map[string][]string{}}
		t.running[e.Package] = run
	}
	switch {
	case e.Action == "output":
		if !strings.HasPrefix(e.Output, "=== ") {
			run.output[e.Test] = append(run.output[e.Test], e.Output)
		}
	case e.Action == "run":
		run.output[e.Test] = nil
	case e.Action != "pass" && e.Action != "fail" && e.Action != "skip":
	case e.Test == "":
		t.endPackage(run, e)
	default:
		t.endTest(run, e)
	}
}

func (t *tally) endTest(run *packageRun, e event) {
	output := run.output[e.Test]
	delete(run.output, e.Test)
	name := e.Test
	switch e.Action {
	case "fail":
		run.testFailed = true
		fmt.Fprint(t.screen, strings.Join(output, ""))
	case "skip":
		if n := len(output); n >= 2 { // the last line is "--- SKIP"
			name += " (" + strings.TrimSpace(output[n-2]) + ")"
		}
	}
	t.record(e.Action, e.Package, name)
}

func (t *tally) endPackage(run *packageRun, e event) {
	delete(t.running, e.Package)
	output := run.output[""]
	delete(run.output, "")
	switch e.Action {
	case "pass":
		fmt.Fprint(t.screen, strings.Join(output[max(len(output)-1, 0):], ""))
	case "fail":
		// A crash or a timeout leaves tests with no result of their own.
		for _, test := range slices.Sorted(maps.Keys(run.output)) {
			t.endTest(run, event{Action: "fail", Package: e.Package, Test: test})
		}
		fmt.Fprint(t.screen, strings.Join(output, ""))
		if !run.testFailed {
			t.record("fail", e.Package, "(the package)")
		}
	}
}

func (t *tally) record(result, pkg, name string) {
	switch result {
	case "pass":
		t.passed++
	case "fail":
		t.failed++
	}
	fmt.Fprintf(t.results, "%s\t%s: %s %s\n", result, t.label, strings.TrimPrefix(pkg, gocommand.Module+"/"), name)
}
