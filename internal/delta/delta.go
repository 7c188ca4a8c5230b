// Package delta cuts one long window into intervals.
package delta

import (
	"hash/maphash"
	"maps"
	"slices"
	"time"

	"github.com/allocprof/allocprof/stackcollect"
)

// Note is in every interval, whose frees would otherwise puzzle a reader.
const Note = "Allocations are those of one interval, and live memory is what remains of all intervals so far: frees are only the difference, and may be negative."

// Tracker remembers how much of a window has been reported. The zero Tracker
// is ready, and has reported nothing.
//
// Short windows back to back would be simpler, but would lose what falls
// between them, and could not see an object outlive its own.
type Tracker struct {
	sites    map[uint64]*site
	round    int
	reported stackcollect.Usage
	unplaced int64
	end      time.Time
}

// site is one entry as last seen. All intervals share its stack and labels, so
// that none keeps a whole snapshot alive.
type site struct {
	stack     []stackcollect.Frame
	labels    map[string]string
	allocated stackcollect.Usage
	sampling  stackcollect.Sampling
	round     int
	at        int // its index in this round's entries
}

// Next takes a later snapshot of the window, and returns what was allocated
// since the last one, with all that is live. The allocations of the intervals
// add up to those of the window exactly, and none is negative.
func (t *Tracker) Next(window *stackcollect.Profile) *stackcollect.Profile {
	p := *window
	p.HasPeak, p.Peak, p.PeakTime = false, stackcollect.Usage{}, time.Time{}
	p.Notes = append(slices.Clip(window.Notes), Note)
	end := window.Start.Add(window.Duration)
	if t.round > 0 {
		p.Start, p.Duration = t.end, max(end.Sub(t.end), 0)
	}
	t.end = p.Start.Add(p.Duration)
	p.UnplacedObjects = max(window.UnplacedObjects-t.unplaced, 0)
	t.unplaced += p.UnplacedObjects

	entries, fresh := t.subtract(window.Entries)
	t.discountMoves(entries, fresh, window.Total)
	entries = slices.DeleteFunc(entries, func(e stackcollect.Entry) bool { return e.Stats == stackcollect.Stats{} })
	p.Entries, p.Total = slices.Clone(entries), stackcollect.Stats{}
	for i := range p.Entries {
		p.Total.Add(p.Entries[i].Stats)
	}
	t.reported.Objects += p.Total.Allocs
	t.reported.Bytes += p.Total.AllocBytes
	p.Sort()
	return &p
}

// subtract returns each entry less its last figures, and the indexes of those
// that had none.
func (t *Tracker) subtract(window []stackcollect.Entry) (entries []stackcollect.Entry, fresh []int) {
	if t.round++; t.sites == nil {
		t.sites = make(map[uint64]*site, len(window))
	}
	entries = make([]stackcollect.Entry, 0, len(window))
	sites := make([]*site, 0, len(window))
	for i := range window {
		e := &window[i]
		key := identity(e)
		s := t.sites[key]
		if s == nil {
			s = &site{stack: slices.Clone(e.Stack), labels: e.Labels}
			t.sites[key] = s
			fresh = append(fresh, len(entries))
		}
		if s.round != t.round {
			s.round, s.at = t.round, len(entries)
			sites = append(sites, s)
			entries = append(entries, stackcollect.Entry{
				Stack: s.stack, Type: e.Type, Tag: e.Tag, Labels: s.labels,
				Truncated: e.Truncated, OffHeap: e.OffHeap, Overflow: e.Overflow,
			})
		}
		sum := &entries[s.at]
		sum.Add(e.Stats)
		sum.Sampling.Samples += e.Sampling.Samples
		sum.Sampling.AllocVariance += e.Sampling.AllocVariance
		sum.Sampling.LiveVariance += e.Sampling.LiveVariance
	}
	for i, s := range sites {
		e := &entries[i]
		allocated, sampling := stackcollect.Usage{Objects: e.Allocs, Bytes: e.AllocBytes}, e.Sampling
		discount(e, s.allocated)
		e.Sampling.Samples = max(sampling.Samples-s.sampling.Samples, 0)
		e.Sampling.AllocVariance = max(sampling.AllocVariance-s.sampling.AllocVariance, 0)
		s.allocated, s.sampling = allocated, sampling
	}
	maps.DeleteFunc(t.sites, func(_ uint64, s *site) bool { return s.round != t.round })
	return entries, fresh
}

// discountMoves keeps old allocations from counting again when they turn up
// under another entry, as when a stack passes into the overflow entry. They are
// taken from where they most likely went.
func (t *Tracker) discountMoves(entries []stackcollect.Entry, fresh []int, total stackcollect.Stats) {
	excess := stackcollect.Usage{Objects: t.reported.Objects - total.Allocs, Bytes: t.reported.Bytes - total.AllocBytes}
	for i := range entries {
		excess.Objects += entries[i].Allocs
		excess.Bytes += entries[i].AllocBytes
	}
	if excess.Objects <= 0 && excess.Bytes <= 0 {
		return
	}
	if i := slices.IndexFunc(entries, func(e stackcollect.Entry) bool { return e.Overflow }); i >= 0 {
		excess = discount(&entries[i], excess)
	}
	for _, i := range fresh {
		excess = discount(&entries[i], excess)
	}
	for i := range entries {
		excess = discount(&entries[i], excess)
	}
}

// discount takes as much as it can of amount off e's allocations, leaves what
// is live as it was, and returns the rest.
func discount(e *stackcollect.Entry, amount stackcollect.Usage) stackcollect.Usage {
	objects, bytes := max(min(amount.Objects, e.Allocs), 0), max(min(amount.Bytes, e.AllocBytes), 0)
	e.Add(stackcollect.Stats{Allocs: -objects, Frees: -objects, AllocBytes: -bytes, FreeBytes: -bytes})
	return stackcollect.Usage{Objects: amount.Objects - objects, Bytes: amount.Bytes - bytes}
}

var seed = maphash.MakeSeed()

// identity goes by source line rather than address: one line may have several,
// and which of them stands for it can change between snapshots.
func identity(e *stackcollect.Entry) uint64 {
	type head struct {
		typeName, tag                string
		truncated, offHeap, overflow bool
	}
	type call struct {
		before   uint64
		function string
		line     uint64
	}
	key := maphash.Comparable(seed, head{e.Type, e.Tag, e.Truncated, e.OffHeap, e.Overflow})
	for name, value := range e.Labels {
		key += maphash.Comparable(seed, [2]string{name, value})
	}
	for i := range e.Stack {
		f := &e.Stack[i]
		next := call{key, f.Function, uint64(f.Line)}
		if f.Function == "" {
			next.line = f.PC
		}
		key = maphash.Comparable(seed, next)
	}
	return key
}
