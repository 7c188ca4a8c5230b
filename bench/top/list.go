package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/atomicfile"
	"github.com/allocprof/allocprof/stackcollect"
)

var list = flag.Bool("list", false, "time 'allocprof list' against 'go tool pprof -list', which must take over twice as long")

// compareList lists every function of one package, with its source.
func compareList(stacks, runs int) error {
	dir, err := os.MkdirTemp("", "bench-list")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	p, file := syntheticProfile(stacks), filepath.Join(dir, "heap.pb.gz")
	pkg, _, _ := strings.Cut(p.Entries[0].Stack[0].Function, ".(")
	source := filepath.Join(dir, "worker.go")
	if err := os.WriteFile(source, []byte(sourceOf(p, pkg, source)), 0o600); err != nil {
		return err
	}
	if err := atomicfile.Write(file, func(w io.Writer) error { return dump.Pprof(w).Dump(p) }); err != nil {
		return err
	}
	allocprof, pprof, err := tools(dir)
	if err != nil {
		return err
	}
	pattern := pkg + `\.`
	times, err := timeInTurns(runs, statement,
		[]string{allocprof, "list", "-n", "0", "-escapes=false", pattern, file},
		[]string{pprof, "-list", pattern, "-symbolize=none", "-sample_index=alloc_space", file})
	if err != nil {
		return err
	}
	fmt.Printf("%d stacks, %d runs each, in turns\n", len(p.Entries), runs)
	if printTimes(times, "allocprof list", "go tool pprof -list") >= 0.5 {
		return errors.New("allocprof list takes half as long or more")
	}
	return nil
}

const statement = "w.next()"

// sourceOf returns a file with the functions of pkg, and points their frames to it.
func sourceOf(p *stackcollect.Profile, pkg, path string) string {
	const calls = 4 // each on a line of its own
	text, starts := "package worker\n", map[string]int{}
	for i := range p.Entries {
		for depth := range p.Entries[i].Stack {
			f := &p.Entries[i].Stack[depth]
			name, inside := strings.CutPrefix(f.Function, pkg+".(*Worker).")
			if !inside {
				continue
			}
			if starts[name] == 0 {
				starts[name] = strings.Count(text, "\n") + 1
				text += "func (w *Worker) " + name + "() {\n" + strings.Repeat("\t"+statement+"\n", calls) + "}\n"
			}
			f.File, f.StartLine, f.Line = path, starts[name], starts[name]+1+f.Line%calls
		}
	}
	return text
}
