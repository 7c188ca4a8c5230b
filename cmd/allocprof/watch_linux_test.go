package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func TestWatchARecording(t *testing.T) {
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
	binary, file := filepath.Join(dir, "hog"), filepath.Join(dir, "hog.rec")
	tool, err := gocommand.Allochook(dir)
	ok(err)
	ok(gocommand.Build(tool, "internal/hooks/recording/testdata/hog", binary))

	// It makes 25,000 pages, and one more once its input ends.
	hog := exec.CommandContext(t.Context(), binary, "wait")
	hog.Env = append(os.Environ(), "ALLOCPROF_RECORD="+file, "ALLOCPROF_RATE=1")
	stdin, err := hog.StdinPipe()
	ok(err)
	stdout, err := hog.StdoutPipe()
	ok(err)
	ok(hog.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	ok(err)

	var table, stderr strings.Builder
	out := writeHook(func(text string) {
		table.WriteString(text)
		_ = stdin.Close()
	})
	if status := run(t.Context(), []string{"watch", "-interval", "10ms", "-only", "main.page", file}, streams{out: out, err: &stderr}); status != 0 {
		t.Fatalf("exit status %d: %s", status, &stderr)
	}
	ok(hog.Wait())
	var pages string
	for _, line := range figures(table.String())[1:] {
		pages += strings.TrimPrefix(strings.Fields(line)[0], "0")
	}
	if pages != "1" {
		t.Errorf("want one page in all:\n%s", &table)
	}

	moved := filepath.Join(t.TempDir(), "moved")
	ok(os.Rename(binary, moved))
	if unnamed := allocprof(t, "", "watch", file).succeeds(t); !strings.Contains(unnamed, "-binary") || strings.Contains(unnamed, "main.page") {
		t.Errorf("without the binary:\n%s", unnamed)
	}
	whole := allocprof(t, "", "watch", "-n", "1", "-binary", moved, file).succeeds(t)
	if lines := figures(whole); len(lines) != 2 || lines[0] != "main.page OTHER TOTAL" || !strings.HasPrefix(lines[1], "25001 ") || !strings.Contains(whole, "whole run") {
		t.Errorf("after the end:\n%s", whole)
	}
	// The row has the time of the end, and not of the reading.
	p := readBack(t, "-binary", moved, file)
	if end := p.Start.Add(p.Duration).Local().Format(time.TimeOnly); !strings.Contains(whole, "\n"+end) || !strings.HasSuffix(whole, "exited with status 0.\n") {
		t.Errorf("want the end at %s:\n%s", end, whole)
	}
}
