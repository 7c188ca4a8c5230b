// Package heapgraph says what holds each live object of a heap graph: it gives
// every object its best path from a root, in the program's own names.
package heapgraph

import (
	"cmp"
	"io"
	"math"
	"slices"
	"time"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// Options say what to make of a graph's samples. The zero value keeps all.
type Options struct {
	Depth int // of the allocating stacks
	// ReadStack, if set, is given each allocating stack as runtime.Callers gave
	// it to the program. It returns a tag, and whether to use the stack's samples.
	ReadStack func(pcs []uintptr) (tag string, keep bool)
	// Budget, if set, can refuse the analysis before it takes its memory, and stop it.
	Budget objects.Budget
	// LiveBytes, if not 0, is the program's live heap. The graph's own figure may be
	// from a GC that found the caller's objects too.
	LiveBytes int64
	// Asked are addresses for [Result.HolderAt].
	Asked []uint64
}

// Result is the live heap by holder.
type Result struct {
	// Index counts all that is live as allocated. It needs neither the graph nor
	// the binary.
	Index *index.Index
	// Stacks has the goroutines by where they are and their go statement. Its bytes
	// are the least that their frames need.
	Stacks *index.Index
	// HolderAt has the path, without facts, of each asked address that lies in a live object.
	HolderAt map[uint64]*model.Holder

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
	code, types := program.loaded(text.Start, text.End), program.loaded(program.binary.Types())
	g, err := objects.Load(io.NewSectionReader(graph, 0, math.MaxInt64), code, types, cmp.Or(options.Budget, objects.Unlimited), options.Asked...)
	if err != nil {
		return nil, err
	}
	defer g.Close()
	return AnalyzeLoaded(g, program, options)
}

// AnalyzeLoaded is Analyze for a graph that is in memory, under the graph's own budget.
// Afterwards the graph is only good for closing.
func AnalyzeLoaded(g *objects.Graph, program *Program, options Options) (*Result, error) {
	if err := program.match(&g.Program); err != nil {
		return nil, err
	}
	if err := g.Budget.Reserve(searchBytes(g)); err != nil {
		return nil, err
	}
	b := index.NewBuilder(0)
	sites := newSites(program, g.Sites, &options, b)
	s := newSearch(g, program, func(site uint32) *alloctype.Type { return sites.at(site).layout })
	stacks := index.NewBuilder(0)
	all := &roots{search: s, program: program, sites: sites, stacks: stacks}
	all.run()
	if err := s.reserveResult(); err != nil {
		return nil, err
	}
	s.nameOwners()
	holdings, own := all.dropOwn(s.addUp(sites))
	g.Summary.LiveBytes = cmp.Or(uint64(options.LiveBytes), g.Summary.LiveBytes-min(uint64(own), g.Summary.LiveBytes))
	s.annotate(holdings)

	r := &Result{Index: b.Index(), Stacks: stacks.Index(), Named: s.fill(b, holdings, sites)}
	r.Objects, r.Mapped, r.Walk = g.Len(), g.MappedBytes(), g.Summary
	r.Compared, r.Contradicted = s.compareTypes(sites)
	r.HolderAt = s.holdersOfAsked()
	x := r.Index
	x.Engine = model.EngineHooked
	if g.Summary.Stopped {
		x.Engine = model.EnginePlain
	}
	if g.Program.Time != 0 {
		x.Start = time.Unix(0, int64(g.Program.Time))
	}
	text := program.binary.Text()
	x.Mappings = []model.Mapping{{Start: text.Start, Limit: text.End, File: program.Path, BuildID: program.binary.GNUBuildID}}
	x.Program, x.Collection = program.source, int64(min(g.Summary.Collection, math.MaxUint32))
	r.describeSamples(g.Sites)
	r.describe(program)
	return r, nil
}

// WasReadFromMemory corrects the result for a graph that package goprocess wrote. unread is
// the bytes of objects that it could not read.
func (r *Result) WasReadFromMemory(unread int64) {
	r.Index.Engine = model.EnginePlain
	// Most of them are garbage, unless the paths fall short.
	if live := int64(r.Walk.LiveBytes); min(unread, live-r.Index.Total.LiveBytes()) > live/100 {
		r.Index.Note(model.Note{Kind: model.NoteUnreadObjects, Bytes: unread})
	}
}

func (r *Result) describeSamples(sites []graphfile.GraphSite) {
	r.Index.Rate = int(min(r.Walk.Rate, math.MaxInt32))
	if len(sites) == 0 {
		r.Index.Note(model.Note{Kind: model.NoteNoSamples})
		return
	}
	rate := sites[0].Rate
	if rate == 0 {
		r.Index.Note(model.Note{Kind: model.NoteRateAssumed, Bytes: defaultRate})
	}
	if !slices.ContainsFunc(sites, func(s graphfile.GraphSite) bool { return s.Rate != rate }) {
		r.Index.Rate = int(min(rate, math.MaxInt32))
	}
}

func (r *Result) describe(program *Program) {
	w, reachable := &r.Walk, r.Index.Total.LiveBytes()
	switch {
	case !w.Stopped:
		r.Index.Note(model.Note{Kind: model.NoteRanDuringWalk, Duration: time.Duration(w.Duration), Bytes: int64(w.Allocated)})
	case w.Pause != 0:
		r.Index.Note(model.Note{Kind: model.NoteStoppedForDump, Duration: time.Duration(w.Pause)})
	}
	if live := int64(w.LiveBytes); live > 0 && math.Abs(float64(reachable-live)) > float64(live)/100 {
		r.Index.Note(model.Note{Kind: model.NoteReachDiffers, Bytes: reachable, Of: live})
	}
	if w.Missed > 0 {
		r.Index.Note(model.Note{Kind: model.NoteMissedStacks, Count: int64(w.Missed)})
	}
	if !program.variables.HasDWARF() {
		r.Index.Note(model.Note{Kind: model.NoteNoDWARF})
	} else if unnamed := reachable - r.Named; unnamed > reachable/20 {
		r.Index.Note(model.Note{Kind: model.NoteUnnamedSteps, Share: float64(unnamed) / float64(reachable)})
	}
}
