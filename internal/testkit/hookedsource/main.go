// Command hookedsource writes the hooked runtime as an ordinary package, for vet
// and linters, which never see what allochook gives the compiler.
//
//	hookedsource GOOS DIR FILE...
//
// DIR is a copy of GOROOT/src/runtime, and the files are those in it that the
// target compiles. It replaces the edited ones, and adds allocprof_*.go.
package main

import (
	"bytes"
	"errors"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/hooks/patch"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 4 {
		log.Fatal("usage: hookedsource GOOS DIR FILE...")
	}
	if err := write(os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func write(goos, dir string, names []string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "hookedsource")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	runtime := patch.Package{Path: "runtime", GOOS: goos, Dir: dir}
	for _, name := range names {
		runtime.Files = append(runtime.Files, filepath.Join(dir, name))
	}
	files, err := runtime.Apply(scratch)
	if err != nil {
		return err
	}
	for _, file := range files {
		if slices.Contains(runtime.Files, file) {
			continue
		}
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		// The first line says where the file belongs.
		directive, source, _ := bytes.Cut(text, []byte("\n"))
		path := strings.TrimSuffix(strings.TrimPrefix(string(directive), "//line "), ":1:1")
		// The copy may be made of links into GOROOT: never write through one.
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.WriteFile(path, source, 0o644); err != nil {
			return err
		}
	}
	return nil
}
