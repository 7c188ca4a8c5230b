package explain

import (
	"cmp"
	"sync"

	"github.com/allocprof/allocprof/internal/analysis/growth"
	"github.com/allocprof/allocprof/internal/index"
)

// share is an entry, or the part of it that is in a pile.
type share struct {
	x *profile
	*index.Entry
	bytes int64
}

func whole(x *profile, e *index.Entry) share { return share{x, e, x.Value(e, index.InuseSpace)} }

func sum(shares []share) (bytes int64) {
	for _, s := range shares {
		bytes += s.bytes
	}
	return bytes
}

// pileKey is what the memory of a pile has in common. One of its fields is set.
type pileKey struct {
	container *index.Holder
	site      site   // for what has no known holder
	part      string // a name of package growth, for what is in no entry
}

// pile is the memory of one cause: all that a container holds, or else all from
// one line, or else a part of the process.
type pile struct {
	pileKey
	held    []share // of Evidence.Held
	sampled []share // of Evidence.Heap
	stacks  []share // of goroutines
	rest    int64   // in no entry

	risen   int64 // since the earlier graph, where no trend was found
	rate    float64
	fastest *growth.Finding
	grown   []share // what has grown of each entry of Evidence.Heap
	paths   map[*index.Holder]bool
	rivals  []*pile // which hold objects of the same stack, and may be what grows
}

func (p *pile) heapBytes() int64 { return max(sum(p.held), sum(p.sampled)) }
func (p *pile) bytes() int64     { return p.heapBytes() + sum(p.stacks) + p.rest }

// inquiry is the state of one Find.
type inquiry struct {
	*Evidence
	heap, held, stacks *profile
	calls              map[call]*call
	process            index.Process
	report             *growth.Report // nil without a timeline
	doubt              string         // of a verdict that nothing grows

	piles      []*pile
	byKey      map[pileKey]*pile
	containers *containers
	matcher    *matcher
	earlier    func() *earlier
}

func newInquiry(e *Evidence) *inquiry {
	in := &inquiry{Evidence: e, calls: map[call]*call{}, byKey: map[pileKey]*pile{}}
	// A graph always knows the main module.
	program := &cmp.Or(e.Held, e.Heap).Program
	in.heap, in.held, in.stacks = in.profileOf(e.Heap, program), in.profileOf(e.Held, program), in.profileOf(e.Stacks, program)
	in.earlier = sync.OnceValue(in.readEarlier)
	if e.Heap != nil {
		in.process = e.Heap.Process
	}
	if e.Held != nil {
		in.containers = newContainers(e.Held)
	}
	if e.Held != nil && e.Heap != nil {
		in.matcher = newMatcher(in.held)
	}
	return in
}

func (in *inquiry) pileOf(key pileKey) *pile {
	if in.byKey[key] == nil {
		in.byKey[key] = &pile{pileKey: key}
		in.piles = append(in.piles, in.byKey[key])
	}
	return in.byKey[key]
}

func (in *inquiry) pileOfHolder(h *index.Holder) *pile {
	return in.pileOf(pileKey{container: in.containers.of(h)})
}

func (in *inquiry) pileOfPart(part index.Part) *pile {
	return in.pileOf(pileKey{part: growth.PartName(part)})
}

func (in *inquiry) pileOfSite(s share) *pile { return in.pileOf(pileKey{site: s.site()}) }

// pileOfUnheld is for an entry of the heap whose holder is not known.
func (in *inquiry) pileOfUnheld(s share) *pile {
	if isRecycled(s) && in.process.Known() && !in.Filtered {
		return in.pileOfPart(index.PartStacks)
	}
	return in.pileOfSite(s)
}

func (in *inquiry) pileUp() {
	if in.Held != nil {
		for _, e := range in.Held.Entries() {
			if e.Holder != nil {
				p := in.pileOfHolder(e.Holder)
				p.held = append(p.held, whole(in.held, e))
			}
		}
	}
	var stacks []share
	if in.Held == nil {
		in.reserveSampled()
	}
	if in.Heap != nil {
		for _, e := range in.Heap.Entries() {
			switch s := whole(in.heap, e); {
			case s.bytes <= 0 || e.IsOmitted():
			case e.Type == index.GoroutineStack:
				stacks = append(stacks, s)
			case e.OffHeap || in.Held == nil || in.HeldIsOlder:
				in.addSampled(s)
			}
		}
	}
	if stacks == nil {
		stacks = in.stacksOfGraph()
	}
	for _, s := range stacks {
		p := in.pileOfGoroutines(s)
		p.stacks = append(p.stacks, s)
	}
	in.addParts(sum(stacks))
}

// reserveSampled spares the piles their regrowth, since the HTML report is written
// inside the profiled process.
func (in *inquiry) reserveSampled() {
	entries := map[*pile]int{}
	for _, e := range in.Heap.Entries() {
		if s := whole(in.heap, e); s.bytes > 0 && !e.IsOmitted() && e.Type != index.GoroutineStack {
			entries[in.pileOfUnheld(s)]++
		}
	}
	for p, n := range entries {
		p.sampled = make([]share, 0, n)
	}
}

// addSampled divides an entry as the graph divides the objects of its stack.
func (in *inquiry) addSampled(s share) {
	matches := in.matcher.find(s)
	if matches == nil {
		p := in.pileOfUnheld(s)
		p.sampled = append(p.sampled, s)
	}
	scale := float64(s.bytes) / float64(sum(matches))
	for _, m := range matches {
		p := in.pileOfHolder(m.Holder)
		p.sampled = append(p.sampled, share{s.x, s.Entry, int64(float64(m.bytes) * scale)})
	}
}

// stacksOfGraph fits the graph's stacks to the account.
func (in *inquiry) stacksOfGraph() (stacks []share) {
	if in.Stacks == nil {
		return nil
	}
	scale := min(max(float64(in.process.End.Stacks)/float64(max(in.Stacks.Total.LiveBytes(), 1)), 1), 4)
	if in.Filtered {
		scale = 1
	}
	for _, e := range in.Stacks.Entries() {
		s := whole(in.stacks, e)
		s.bytes = int64(float64(s.bytes) * scale)
		stacks = append(stacks, s)
	}
	return stacks
}

// pileOfGoroutines puts stacks with what their goroutines hold.
func (in *inquiry) pileOfGoroutines(s share) *pile {
	if in.containers != nil {
		for _, frame := range s.Stack {
			if root := in.containers.crowds[s.x.calls[frame].place]; root != nil {
				return in.pileOf(pileKey{container: root})
			}
		}
	}
	return in.pileOfSite(s)
}
