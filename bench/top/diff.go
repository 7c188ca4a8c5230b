package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/atomicfile"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/stackcollect"
)

var diff = flag.Bool("diff", false, "time 'allocprof diff' against 'go tool pprof -diff_base', which must take over twice as long")

// compareDiff gives allocprof its harder case: in the new build every line has
// moved, and must be matched.
func compareDiff(stacks, runs int) error {
	dir, err := os.MkdirTemp("", "bench-diff")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	before, after := filepath.Join(dir, "old.pb.gz"), filepath.Join(dir, "new.pb.gz")
	p := syntheticProfile(stacks)
	write := func(w io.Writer) error { return dump.Pprof(w).Dump(p) }
	if err := atomicfile.Write(before, write); err != nil {
		return err
	}
	grown := rebuild(p)
	if err := atomicfile.Write(after, write); err != nil {
		return err
	}
	allocprof, pprof, err := tools(dir)
	if err != nil {
		return err
	}
	times, err := timeInTurns(runs, grown,
		[]string{allocprof, "diff", "-n", "20", before, after},
		[]string{pprof, "-top", "-nodecount=20", "-symbolize=none", "-sample_index=alloc_space", "-diff_base", before, after})
	if err != nil {
		return err
	}
	fmt.Printf("%d stacks on each side, %d runs each, in turns\n", len(p.Entries), runs)
	if printTimes(times, "allocprof diff", "go tool pprof -diff_base") >= 0.5 {
		return errors.New("allocprof diff takes half as long or more")
	}
	return nil
}

// rebuild moves every line, and makes one stack allocate far more. It returns
// that stack's function.
func rebuild(p *stackcollect.Profile) string {
	for _, e := range p.Entries {
		for i := range e.Stack {
			e.Stack[i].Line += 3
			e.Stack[i].PC += 32
		}
	}
	e := &p.Entries[0]
	more := stackcollect.Stats{Allocs: 1 << 30, AllocBytes: e.AllocBytes / e.Allocs << 30}
	e.Add(more)
	p.Total.Add(more)
	return display.ShortFunction(e.Stack[0].Function)
}
