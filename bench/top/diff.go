package main

import (
	"flag"
	"path/filepath"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/stackcollect"
)

var diff = flag.Bool("diff", false, "time 'allocprof diff' against 'go tool pprof -diff_base', which must take over twice as long")

// prepareDiff gives allocprof its harder case: in the new build every line has
// moved, and must be matched.
func prepareDiff(dir string, p *stackcollect.Profile) (contest, error) {
	before, after := filepath.Join(dir, "old.pb.gz"), filepath.Join(dir, "new.pb.gz")
	if err := writeProfile(before, p); err != nil {
		return contest{}, err
	}
	grown := rebuild(p)
	return contest{
		allocprof: []string{"diff", "-n", "20", before, after},
		pprof:     []string{"-diff_base", before, "-top", "-nodecount=20", "-symbolize=none", "-sample_index=alloc_space", after},
		mustPrint: grown,
		tooSlow:   notUnderHalf,
	}, writeProfile(after, p)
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
