package gocommand

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAChangedSourceIsNeverCached(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the go command")
	}
	const test = `package p
import ("testing"; "` + Module + `/internal/testkit/gocommand")
func TestRun(t *testing.T) {
	if err := gocommand.Command("go", "version").Run(); err != nil { t.Fatal(err) }
}`
	checkout := t.TempDir()
	check(t, os.CopyFS(filepath.Join(checkout, "internal", "testkit", "gocommand"), os.DirFS(".")))
	// The cache keeps no result that depends on a file of the last two seconds.
	written := time.Now().Add(-time.Hour)
	write := func(name, text string) {
		path := filepath.Join(checkout, name)
		written = written.Add(time.Minute)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), 0o644))
		check(t, os.Chtimes(path, written, written))
	}
	write("go.mod", "module "+Module+"\ngo 1.26.0\n")
	write("go.work", "go 1.26.0\nuse .\nuse ./bench\n")
	write("bench/go.mod", "module "+Module+"/bench\ngo 1.26.0\n")
	write("bench/p/p_test.go", test)
	write("p/p_test.go", test)
	write("far/away/source.txt", "one")
	t.Setenv("GOWORK", filepath.Join(checkout, "go.work"))
	expectCached := func(want int) {
		t.Helper()
		out, err := Output(Command("go", "test", "-C", checkout, "-vet=off", "./p", "./bench/p"))
		check(t, err)
		if got := strings.Count(out, "(cached)"); got != want {
			t.Errorf("%d results are cached, want %d:\n%s", got, want, out)
		}
	}
	expectCached(0)
	expectCached(2)
	write("far/away/source.txt", "two")
	expectCached(0)
}
