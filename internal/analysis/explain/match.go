package explain

import (
	"hash/maphash"
	"slices"

	"github.com/allocprof/allocprof/internal/index"
)

// matcher finds the entries of a graph that have the objects of a profile's entry.
type matcher struct {
	seed    maphash.Seed
	byStack map[uint64][]share
	bySite  map[site][]share
	// byType is for a graph with too few samples. It has the entries with no stack.
	byType   map[string][]share
	recycled map[string][]share // by type, since their stacks mean nothing
}

func newMatcher(held *profile) *matcher {
	m := &matcher{maphash.MakeSeed(), map[uint64][]share{}, map[site][]share{}, map[string][]share{}, map[string][]share{}}
	var unsampled int64
	for _, e := range held.Entries() {
		switch s := whole(held, e); {
		case s.bytes <= 0 || e.Holder == nil:
		case isRecycled(s):
			m.recycled[e.Type] = append(m.recycled[e.Type], s)
		case len(e.Stack) > 0:
			stack, at := m.hash(s), s.site()
			m.byStack[stack], m.bySite[at] = append(m.byStack[stack], s), append(m.bySite[at], s)
		default:
			if unsampled += s.bytes; e.Type != "" {
				m.byType[e.Type] = append(m.byType[e.Type], s)
			}
		}
	}
	// A site may have thousands of stacks, and each would go through them all.
	for at, shares := range m.bySite {
		m.bySite[at] = byHolderAndType(shares)
	}
	if unsampled < held.Total.LiveBytes()/2 {
		m.byType = nil
	}
	return m
}

// byHolderAndType lets one entry stand for all that have its holder and type.
func byHolderAndType(shares []share) (joined []share) {
	type key struct {
		holder   *index.Holder
		typeName string
	}
	places := map[key]int{}
	for _, s := range shares {
		if at, known := places[key{s.Holder, s.Type}]; known {
			joined[at].bytes += s.bytes
		} else {
			places[key{s.Holder, s.Type}], joined = len(joined), append(joined, s)
		}
	}
	return joined
}

// hash leaves out the runtime's frames, in which sources differ.
func (m *matcher) hash(s share) uint64 {
	var h maphash.Hash
	h.SetSeed(m.seed)
	for _, frame := range s.Stack {
		if c := s.x.calls[frame]; !c.isRuntime || len(s.Stack) == 1 {
			maphash.WriteComparable(&h, c)
		}
	}
	return h.Sum64()
}

// find returns nil if the graph has none of the objects, or if m is nil.
func (m *matcher) find(s share) []share {
	if m == nil || s.OffHeap {
		return nil
	}
	if isRecycled(s) {
		return m.recycled[s.Type]
	}
	matches := m.byStack[m.hash(s)]
	if matches == nil {
		matches = m.bySite[s.site()]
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
