package explain

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/index"
)

// place is a line of source, which is the same in every profile of a build.
type place struct {
	file string
	line int
}

// site is the innermost call outside the standard library, and the nearest of
// its callers that is the program's own. A helper such as readBody is in many.
type site struct {
	origin, caller index.Frame
	offHeap        bool
}

func lineOf(f *index.Frame) index.Frame {
	return index.Frame{Function: f.Name(), File: f.File, Line: f.Line}
}

// calls returns a stack without the standard library, unless that is all of it.
func calls(s share) (frames []*index.Frame) {
	var standard []*index.Frame
	for _, number := range s.Stack {
		switch f := &s.x.Frames[number]; {
		case number == index.CutFrame:
		case !index.IsStandard(f.Function):
			frames = append(frames, f)
		case !strings.HasPrefix(f.Function, "runtime.") || len(s.Stack) == 1:
			standard = append(standard, f)
		}
	}
	if frames == nil {
		return standard
	}
	return frames
}

func siteOf(s share) site {
	at, frames := site{offHeap: s.OffHeap}, calls(s)
	if len(frames) == 0 {
		at.origin.Function = index.UnknownName + s.Type
		return at
	}
	at.origin = lineOf(frames[0])
	if i := slices.IndexFunc(frames[1:], s.x.Program.IsMine); i >= 0 {
		at.caller = lineOf(frames[1+i])
	}
	return at
}

// matcher finds the entries of a graph that have the objects of a profile's entry.
type matcher struct {
	seed    maphash.Seed
	byStack map[uint64][]share
	bySite  map[site][]share
	// byType is for a graph with too few samples. It has the entries with no stack.
	byType map[string][]share
}

func newMatcher(held *index.Index) *matcher {
	m := &matcher{maphash.MakeSeed(), map[uint64][]share{}, map[site][]share{}, map[string][]share{}}
	var unsampled int64
	for _, e := range held.Entries() {
		switch s := whole(held, e); {
		case s.bytes <= 0 || e.Holder == nil:
		case len(e.Stack) > 0:
			stack, at := m.hash(s), siteOf(s)
			m.byStack[stack], m.bySite[at] = append(m.byStack[stack], s), append(m.bySite[at], s)
		default:
			if unsampled += s.bytes; e.Type != "" {
				m.byType[e.Type] = append(m.byType[e.Type], s)
			}
		}
	}
	if unsampled < held.Total.LiveBytes()/2 {
		m.byType = nil
	}
	return m
}

// hash goes by lines and leaves out the runtime, in which sources differ.
func (m *matcher) hash(s share) uint64 {
	var h maphash.Hash
	h.SetSeed(m.seed)
	for _, number := range s.Stack {
		if f := &s.x.Frames[number]; !strings.HasPrefix(f.Function, "runtime.") || len(s.Stack) == 1 {
			maphash.WriteComparable(&h, lineOf(f))
		}
	}
	return h.Sum64()
}

// find returns nil if the graph has none of the objects, or if m is nil.
func (m *matcher) find(s share) []share {
	if m == nil || s.OffHeap {
		return nil
	}
	matches := m.byStack[m.hash(s)]
	if matches == nil {
		matches = m.bySite[siteOf(s)]
	}
	// One line may allocate a map's table and its key, say.
	ofType := slices.DeleteFunc(slices.Clone(matches), func(match share) bool { return match.Type != s.Type })
	switch {
	case len(ofType) > 0 && sum(ofType) >= s.bytes/2:
		return ofType
	case matches != nil:
		return matches
	case sum(m.byType[s.Type]) >= s.bytes/2:
		return m.byType[s.Type]
	}
	return nil
}
