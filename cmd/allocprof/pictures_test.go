package main

import (
	"encoding/xml"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/testkit/formattest"
	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func TestPictures(t *testing.T) {
	if testing.Short() {
		t.Skip("builds allocgraph")
	}
	bin, cache, temporary := t.TempDir(), t.TempDir(), t.TempDir()
	if out, err := gocommand.Command("go", "build", "-C", "../allocgraph", "-o", bin).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	input := inputFile(t, "in", "main;"+formattest.HostileName+" 7\n")
	mprofFile := allocprof(t, "", "convert", "-to", "mprof", input).succeeds(t)
	t.Setenv("PATH", bin)
	t.Setenv("ALLOCGRAPH_CACHE", cache)
	t.Setenv("TMPDIR", temporary)

	svg := allocprof(t, "", "convert", "-to", "svg", input).succeeds(t)
	var drawing struct {
		Texts []string `xml:"g>g>text"`
	}
	if err := xml.Unmarshal([]byte(svg), &drawing); err != nil || !slices.Contains(drawing.Texts, formattest.HostileName) {
		t.Errorf("the SVG has the texts %q, error %v", drawing.Texts, err)
	}
	if _, err := png.Decode(strings.NewReader(allocprof(t, mprofFile, "mprof", "-i", "-", "-png", "-").succeeds(t))); err != nil {
		t.Errorf("mprof -png: %v", err)
	}
	if files, _ := os.ReadDir(temporary); len(files) > 0 {
		t.Errorf("the shared temporary directory was used: %v", files)
	}

	damaged := 0
	err := filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		damaged++
		return os.Truncate(path, 1000)
	})
	if err != nil || damaged == 0 {
		t.Fatalf("%d files in the cache, error %v", damaged, err)
	}
	if again := allocprof(t, "", "convert", "-to", "svg", input).succeeds(t); again != svg {
		t.Error("a damaged cache changes the picture")
	}
}

func TestTheLayoutEngineIsNotLinkedIn(t *testing.T) {
	out, err := gocommand.Command("go", "list", "-deps", ".").Output()
	if err != nil || !strings.Contains(string(out), "cmd/allocprof/internal/picture") || strings.Contains(string(out), "graphviz") {
		t.Errorf("error %v, dependencies:\n%s", err, out)
	}
}
