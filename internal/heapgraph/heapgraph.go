// Package heapgraph says what holds each live object of a heap graph: it gives
// every object its best path from a root, in the program's own names.
package heapgraph

import (
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// Options say what to make of a graph's samples. The zero value keeps all.
type Options struct {
	Depth int // of the allocating stacks
	// ReadStack, if set, is given each allocating stack as runtime.Callers gave
	// it to the program. It returns a tag, and whether to use the stack's samples.
	ReadStack func(pcs []uintptr) (tag string, keep bool)
}

// Result is the live heap by holder.
type Result struct {
	// Index counts all that is live as allocated. It needs neither the graph nor
	// the binary.
	Index *index.Index
	// Stacks has the goroutines by where they are and their go statement. Its bytes
	// are the least that their frames need.
	Stacks *index.Index

	Named   int64 // bytes on paths with no unknown step
	Objects int   // in the graph, garbage and stack objects included
	Mapped  int64 // bytes that the analysis took outside the Go heap
	Walk    graphfile.GraphSummary
	// Compared counts the samples that have a type both from their path and from
	// the allocator, and Contradicted those where the two differ in size.
	Compared, Contradicted int
}

// Analyze reads a graph that program wrote.
func Analyze(graph io.ReaderAt, program *Program, options Options) (*Result, error) {
	process, err := graphfile.ReadProgram(io.NewSectionReader(graph, 0, math.MaxInt64))
	if err != nil {
		return nil, err
	}
	if err := program.match(&process); err != nil {
		return nil, err
	}
	text := program.binary.Text()
	g, err := objects.Load(graph, program.loaded(text.Start, text.End), program.loaded(program.binary.Types()))
	if err != nil {
		return nil, err
	}
	defer g.Close()
	b := index.NewBuilder(0)
	sites := newSites(program, g.Sites, &options, b)
	s := newSearch(g, program, func(site uint32) *alloctype.Type { return sites.at(site).layout })
	stacks := index.NewBuilder(0)
	(&roots{search: s, program: program, sites: sites, stacks: stacks}).run()
	holdings := s.addUp(sites)
	s.annotate(holdings)

	r := &Result{Index: b.Index(), Stacks: stacks.Index(), Named: s.fill(b, holdings, sites), Objects: g.Len(), Mapped: g.MappedBytes(), Walk: g.Summary}
	r.Compared, r.Contradicted = s.compareTypes(sites)
	x := r.Index
	if x.Engine = index.EngineHooked; g.Summary.Stopped {
		x.Engine = index.EnginePlain
	}
	if process.Time != 0 {
		x.Start = time.Unix(0, int64(process.Time))
	}
	x.Mappings = []index.Mapping{{Start: text.Start, Limit: text.End, File: program.Path, BuildID: program.binary.GNUBuildID}}
	x.Program = index.Program{Module: program.binary.Module, GoVersion: program.binary.GoVersion}
	r.describeSamples(g.Sites)
	r.describe(program)
	return r, nil
}

func (r *Result) note(format string, a ...any) { r.Index.Note(fmt.Sprintf(format, a...)) }

func (r *Result) describeSamples(sites []graphfile.GraphSite) {
	if len(sites) == 0 {
		r.note("No object was sampled, so none has an allocating stack. Objects allocated while a session or a recording runs have one.")
		return
	}
	rate := sites[0].Rate
	if rate == 0 {
		r.note("A heap dump does not give its sampling rate. The runtime's default, %s, is assumed for the shares of allocating stacks.", display.Bytes(defaultRate))
	}
	if !slices.ContainsFunc(sites, func(s graphfile.GraphSite) bool { return s.Rate != rate }) {
		r.Index.Rate = int(min(rate, math.MaxInt32))
	}
}

func (r *Result) describe(program *Program) {
	w, reachable := &r.Walk, r.Index.Total.LiveBytes()
	round := func(nanoseconds uint64) time.Duration { return time.Duration(nanoseconds).Round(time.Millisecond / 10) }
	switch {
	case !w.Stopped:
		r.note("The program ran on for the %v that it took to read the heap, and allocated %s. What it moved meanwhile may be missing, or on its old path.",
			round(w.Duration), display.Bytes(int64(w.Allocated)))
	case w.Pause != 0:
		r.note("The program was stopped for %v to dump its heap. A build with allochook is not stopped.", round(w.Pause))
	}
	if live := int64(w.LiveBytes); live > 0 && math.Abs(float64(reachable-live)) > float64(live)/100 {
		r.note("The paths reach %s, while the last collection found %s live.", display.Bytes(reachable), display.Bytes(live))
	}
	if w.Missed > 0 {
		r.note("The stacks of %s could not be read.", counted(int64(w.Missed), "goroutine", "goroutines"))
	}
	if !program.variables.HasDWARF() {
		r.note("The binary has no DWARF, so variables go by their types and by the code that uses them. " +
			"For their names, build without -s and -w; for go test, add -ldflags=-w=0 or use allochook.")
	} else if unnamed := reachable - r.Named; unnamed > reachable/20 {
		r.note("%s is on paths with a step that has no name, shown as ?.", display.Percent(unnamed, reachable))
	}
}
