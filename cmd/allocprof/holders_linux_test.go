package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func TestHoldersOfARecordedProgram(t *testing.T) {
	if testing.Short() {
		t.Skip("builds a hooked program")
	}
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	binary, file, profile := filepath.Join(dir, "leaker"), filepath.Join(dir, "run.rec"), filepath.Join(dir, "holders.json")
	tool, err := gocommand.Allochook(dir)
	ok(err)
	ok(gocommand.Build(tool, "internal/hooks/recording/testdata/leaker", binary))

	// start returns once the program holds a list of 1 KiB pages: a head and 40,999 more.
	start := func(holdersAt string) (kill func(), stderr *bufio.Reader) {
		leaker := exec.CommandContext(t.Context(), binary)
		leaker.Env = append(os.Environ(), "ALLOCPROF_RECORD="+file, "ALLOCPROF_RATE=1", "ALLOCPROF_HOLDERS_AT="+holdersAt)
		stdin, _ := leaker.StdinPipe()
		stdout, _ := leaker.StdoutPipe()
		messages, _ := leaker.StderrPipe()
		ok(leaker.Start())
		_, _ = fmt.Fprintln(stdin, "leak")
		for lines := bufio.NewScanner(stdout); lines.Scan() && lines.Text() != "done"; {
		}
		return func() { _ = leaker.Process.Kill(); _ = leaker.Wait() }, bufio.NewReader(messages)
	}
	expect := func(report string, ended bool, words ...string) {
		t.Helper()
		_, row, _ := strings.Cut(report, "allocated at\n")
		row, _, _ = strings.Cut(row, "\n")
		for _, word := range append(words, "main.pages", "main.leak") {
			if !strings.Contains(row, word) || strings.Contains(report, "has ended") != ended {
				t.Fatalf("want %q in the first row, of a program that has ended: %v\n%s", word, ended, report)
			}
		}
	}

	kill, _ := start("")
	kill()
	allocprof(t, "", "holders", file).fails(t, exitFailure, "saved no heap graph", "ALLOCPROF_HOLDERS_AT")
	wantExplained(t, []string{file}, "was killed", "1. 39.1 MiB of main.page made at main.leak main.go:", "What holds it?", "ALLOCPROF_HOLDERS_AT=50%")

	kill, _ = start("")
	expect(allocprof(t, "", "holders", "-o", profile, file).succeeds(t), false, "40,999")
	const held = "held by main.pages.next (repeats) made at main.leak main.go:"
	report := filepath.Join(dir, "report.html")
	wantExplained(t, []string{"-o", report, file}, "has run for", "RSS", "1. 40.0 MiB in 40,999 main.page", held)
	if page, _ := os.ReadFile(report); !strings.Contains(string(page), `"holder":["main.pages",".next"]`) || !strings.Contains(string(page), `"holderOf":`) {
		t.Error("the report lacks the finding, or the view that it links to")
	}
	wantExplained(t, []string{"-focus", `main\.pages`, file}, held)
	wantExplained(t, []string{"-holders=false", file}, "1. 39.1 MiB of main.page made at", "Leave out -holders=false")
	wantExplained(t, []string{file + ".graph"}, "is live", "one moment", held)
	kill()

	kill, stderr := start("36MiB")
	_, err = stderr.ReadString('\n')
	ok(err)
	kill()
	expect(allocprof(t, "", "holders", file).succeeds(t), true)
	// If the graph caught the program still at it, the path is also shared with its goroutine.
	wantExplained(t, []string{file}, "was killed", "1. 40.0 MiB", "held by main.pages.next (", "repeats) made at main.leak main.go:", "the last graph that it wrote")
	expect(allocprof(t, "", "holders", file+".prev").succeeds(t), true, "40,999")

	allocprof(t, "", "convert", "-o", filepath.Join(dir, "heap.json"), file).succeeds(t)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	expect(allocprof(t, "", "holders", server.URL+"/holders.json").succeeds(t), false, "40,999")
	ok(os.Link(profile, filepath.Join(dir, "holders")))
	expect(allocprof(t, "", "holders", server.URL+"/?pause=1").succeeds(t), false, "40,999")
	allocprof(t, "", "holders", server.URL+"/heap.json").fails(t, exitFailure, "has no holders")
}
