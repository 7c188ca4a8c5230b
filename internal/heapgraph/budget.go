package heapgraph

import (
	"cmp"
	"debug/elf"
	"fmt"
	"unsafe"

	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/heapgraph/variables"
	"github.com/allocprof/allocprof/internal/names/elfimage"
)

// searchBytes returns what it takes in the Go heap to search a graph that is loaded.
func searchBytes(g *objects.Graph) int64 {
	// These have room for their garbage.
	const perFrame, perSample, perSiteFrame = 384, 64, 64
	bytes := int64(len(g.Samples)) * perSample
	for i := range g.Goroutines {
		bytes += int64(len(g.Goroutines[i].Frames)) * perFrame
	}
	for i := range g.Sites {
		bytes += int64(len(g.Sites[i].Stack)) * perSiteFrame
	}
	return bytes
}

// edgesPerCheck is how often a search asks whether to stop.
const edgesPerCheck = 1 << 10

// mustStop is told of edges that are about to be followed, and reports whether the budget has ended the search.
func (s *search) mustStop(edges uint32) bool {
	s.unchecked += edges
	return s.unchecked >= edgesPerCheck && s.checkBudget()
}

// checkBudget reserves memory for the paths and the waiting edges as they come, since their
// numbers depend on the heap's shape.
func (s *search) checkBudget() (mustStop bool) {
	const perEdge = int64(unsafe.Sizeof(reference{}))
	const perPath, perLink, perClass, perState = 512, 256, 256, 96 // with their maps, and the garbage of those
	s.reserveUpTo(int64(s.postponed.len+s.late.len+s.stale.len+s.weak.len+2*edgesPerCheck)*perEdge +
		int64(len(s.paths.nodes))*perPath + int64(s.linkCount)*perLink + int64(len(s.classes))*perClass + int64(len(s.states.all))*perState)
	if s.graph.Budget.Err() != nil {
		return true
	}
	s.unchecked = 0
	return false
}

// reserveResult asks for what it takes to make a profile of all that the search has found.
func (s *search) reserveResult() error {
	const perPath, perState = 768, 512
	if !s.checkBudget() {
		s.reserveUpTo(s.reserved + int64(len(s.paths.nodes))*perPath + int64(len(s.states.all))*perState)
	}
	return s.graph.Budget.Err()
}

// reserveUpTo asks in whole steps, and so seldom. A refusal shows in the budget's Err.
func (s *search) reserveUpTo(total int64) {
	const step = 1 << 20
	if total > s.reserved {
		more := (total - s.reserved + step - 1) / step * step
		s.reserved += more
		_ = s.graph.Budget.Reserve(more)
	}
}

// LeastBytes returns the least that an analysis reserves. The pointers and frames,
// which add to that, are not known until there is a graph.
func LeastBytes(heapObjects int64) int64 {
	const inBitsets = 1
	return heapObjects * (objects.BytesPerObject + inBitsets)
}

// ProgramBytes is the memory that it takes to name a graph from a binary.
type ProgramBytes struct {
	Tables  int64 // the copy of its segments
	Kept    int64 // that, its DWARF, and what is built from the two
	Garbage int64
}

// SelfBytes is [BytesFor] this process's binary. It says cheaply whether [OpenSelf] has a chance.
func SelfBytes() (ProgramBytes, error) { return BytesFor(OwnFile()) }

// BytesFor estimates the memory for the binary at path, from its headers alone.
func BytesFor(path string) (b ProgramBytes, err error) {
	f, err := elfimage.Open(path)
	if err != nil {
		return b, fmt.Errorf("holders are named from the program's ELF file: %w", err)
	}
	defer f.Close()
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD {
			b.Tables = max(b.Tables, int64(p.Off+p.Filesz))
		}
	}
	// Types come from decoding the DWARF, or else from tracing the code, which leaves more.
	const keptPerByte, garbagePerDWARFByte, garbagePerTracedByte = 2, 8, 12
	dwarf := variables.DWARFBytes(f)
	b.Kept, b.Garbage = keptPerByte*(b.Tables+dwarf), cmp.Or(garbagePerDWARFByte*dwarf, garbagePerTracedByte*b.Tables)
	return b, nil
}
