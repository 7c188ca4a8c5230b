package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func TestEveryWayToEnd(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the go command")
	}
	const head = "package p\nimport (\"os\"; \"testing\")\nvar _ = os.Exit\n"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":          "module m\ngo 1.26.0\n",
		"none/p.go":       "package p\n",
		"good/p_test.go":  head + `func TestA(t *testing.T) { t.Log("quiet"); t.Run("b", func(t *testing.T) { t.Skip("no tool") }) }`,
		"bad/p_test.go":   head + `func TestA(t *testing.T) { t.Error("wrong sum") }`,
		"crash/p_test.go": head + `func TestA(t *testing.T) { println("last words"); os.Exit(3) }`,
		"main/p_test.go":  head + `func TestMain(*testing.M) { os.Exit(1) }`,
		"typo/p_test.go":  head + `func TestA(t *testing.T) { missing() }`,
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	events, _ := gocommand.Command("go", "test", "-C", dir, "-json", "-vet=off", "./...").Output()
	var screen, results strings.Builder
	if err := (&tally{label: "x", screen: &screen, results: &results}).read(strings.NewReader(string(events))); err == nil || err.Error() != "4 failed" {
		t.Errorf("got the error %v", err)
	}
	want := []string{
		"fail\tx: m/bad TestA\n",
		"fail\tx: m/crash TestA\n",
		"fail\tx: m/main (the package)\n",
		"fail\tx: m/typo (the package)\n",
		"pass\tx: m/good TestA\n",
		"skip\tx: m/good TestA/b (p_test.go:4: no tool)\n",
	}
	if got := slices.Sorted(strings.Lines(results.String())); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	for text, shown := range map[string]bool{"wrong sum": true, "last words": true, "undefined: missing": true, "ok  \tm/good": true, "quiet": false} {
		if strings.Contains(screen.String(), text) != shown {
			t.Errorf("%q should be shown: %v\n%s", text, shown, &screen)
		}
	}
}

func TestSilenceIsNoPass(t *testing.T) {
	for events, want := range map[string]string{
		"":                                "no test passed",
		`{"Action":"pass","Package":"p"}`: "no test passed",
		`{"Action":"pass","Package":"p","Test":"T"}`: "1 failed",
	} {
		var out strings.Builder
		if err := (&tally{screen: &out, results: &out}).read(strings.NewReader(events)); err == nil || err.Error() != want {
			t.Errorf("%q: got the error %v, want %s", events, err, want)
		}
	}
}
