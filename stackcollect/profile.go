// Package stackcollect holds allocprof's one data model, [Profile], with its
// queries, and [Collector], the table of stacks that every engine fills to
// make one.
package stackcollect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// The engines that record a [Profile]. A profile read from another tool's file
// names that file's format instead.
const (
	EnginePlain  = "plain"
	EngineHooked = "hooked"
)

// FoldedTag stands for every tag, and every set of labels, past the cap on
// distinct ones. Folded labels are the one pair FoldedTag=FoldedTag.
const FoldedTag = "(folded)"

// Frame is one call in a stack.
type Frame struct {
	PC       uint64 // an address inside the calling instruction, or 0
	Function string // empty if the address has no known name
	File     string
	Line     int
	Offset   uint32 // PC's distance from the start of the machine function
	Inlined  bool   // the call was inlined into the next frame
}

// Name returns the function's name, or the address if it has none.
func (f Frame) Name() string {
	if f.Function == "" {
		return fmt.Sprintf("0x%016x", f.PC)
	}
	return f.Function
}

// Entry is what one stack allocated of one type, under one tag and one set of
// labels.
type Entry struct {
	Stats
	Stack     []Frame // leaf first
	Type, Tag string  // empty if unknown, or outside every scope
	Labels    map[string]string

	Peak      Usage     // what was live at the profile's peak
	Lifetimes Lifetimes // how long the freed objects lived
	Sampling  Sampling  // what the estimates rest on

	Truncated bool // the stack is cut short of its root
	OffHeap   bool // reported by an allocator outside the Go heap
	Overflow  bool // stands for all the stacks past the profiler's cap
}

// Sum returns the entry's figures without its identity.
func (e *Entry) Sum() Sum {
	return Sum{Stats: e.Stats, Peak: e.Peak, Lifetimes: e.Lifetimes, Sampling: e.Sampling}
}

func (e *Entry) setSum(s Sum) {
	e.Stats, e.Peak, e.Lifetimes, e.Sampling = s.Stats, s.Peak, s.Lifetimes, s.Sampling
}

// Mapping is a range of addresses that a binary or library was loaded at.
type Mapping struct {
	Start, Limit uint64
	Offset       uint64 // where Start lies in the file
	File         string
	BuildID      string
}

// Profile describes the objects allocated in one window of time. Figures are
// already scaled from samples to estimates, and are exact when Rate is 1.
//
// Queries never change a profile. Their results share stacks and labels with
// it, so treat those as read-only.
type Profile struct {
	// Total covers every entry, the ones that Top left out included.
	Total Stats
	// Entries are in the order of [Profile.Sort].
	Entries []Entry
	// Omitted is the number of entries that Top left out.
	Omitted int

	Engine   string
	Rate     int // mean bytes between samples; 0 if unknown or mixed
	Start    time.Time
	Duration time.Duration
	Mappings []Mapping // the main binary comes first

	// HasPeak says that Peak and Lifetimes were recorded, here and in entries.
	HasPeak  bool
	Peak     Usage     // the most that any collection found live
	PeakTime time.Time // when that collection ended

	LiveIsNet  bool // frees of objects older than the window count too
	AsOfLastGC bool // no collection was forced, so garbage may count as live
	IsDiff     bool // figures are differences, and may be negative

	// UnplacedObjects counts tiny objects that the plain engine knows of but
	// cannot give to a stack. Their bytes are in the entries; they are not.
	UnplacedObjects int64
	// Notes are further facts that a reader needs, one sentence each.
	Notes []string
}

// Sort puts entries in their standard order: by live bytes, then allocations,
// then frees, all descending, and then by name.
func (p *Profile) Sort() {
	sortEntries(p.Entries, compareEntries)
}

func sortEntries(entries []Entry, compare func(a, b *Entry) int) {
	sortEntriesByIndex(entries, func(a, b int32) int { return compare(&entries[a], &entries[b]) })
}

// sortEntriesByIndex moves each entry once: they are too large to swap.
func sortEntriesByIndex(entries []Entry, compare func(a, b int32) int) {
	order := make([]int32, len(entries))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, compare)
	for start := range order {
		first, at := entries[start], start
		for int(order[at]) != start {
			from := int(order[at])
			entries[at], order[at] = entries[from], int32(at)
			at = from
		}
		entries[at], order[at] = first, int32(at)
	}
}

func compareEntries(a, b *Entry) int {
	if c := compareStats(a.Stats, b.Stats); c != 0 {
		return c
	}
	if c := compareStacks(a.Stack, b.Stack); c != 0 {
		return c
	}
	return cmp.Or(
		strings.Compare(a.Type, b.Type),
		strings.Compare(a.Tag, b.Tag),
		strings.Compare(labelKey(a.Labels), labelKey(b.Labels)),
		cmp.Compare(a.flags(), b.flags()),
		slices.CompareFunc(a.Stack, b.Stack, func(x, y Frame) int { return cmp.Compare(x.PC, y.PC) }),
	)
}

func compareStats(a, b Stats) int {
	return cmp.Or(
		cmp.Compare(b.LiveBytes(), a.LiveBytes()),
		cmp.Compare(b.Allocs, a.Allocs),
		cmp.Compare(b.Frees, a.Frees),
	)
}

func compareStacks(a, b []Frame) int {
	for i := range min(len(a), len(b)) {
		x, y := &a[i], &b[i]
		if x.Function != y.Function {
			return strings.Compare(x.Function, y.Function)
		}
		if x.Line != y.Line {
			return cmp.Compare(x.Line, y.Line)
		}
	}
	return cmp.Compare(len(a), len(b))
}

func (e *Entry) flags() byte {
	return packFlags(e.Truncated, e.OffHeap, e.Overflow)
}

func packFlags(flags ...bool) (packed byte) {
	for i, set := range flags {
		if set {
			packed |= 1 << i
		}
	}
	return packed
}

// labelKey is equal for equal sets of labels, and only for those.
func labelKey(labels map[string]string) string {
	if len(labels) == 0 {
		return ""
	}
	var key []byte
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		key = appendText(appendText(key, name), labels[name])
	}
	return string(key)
}
