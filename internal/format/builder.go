// Package format holds what the readers of profile files share. Each format has
// a package of its own below this one.
package format

import (
	"errors"
	"fmt"
	"slices"

	"github.com/allocprof/allocprof/stackcollect"
)

// The most that one file may hold. MaxFrames fits the profiler's default cap on
// stacks at its greatest depth.
const (
	MaxStacks = 1 << 22
	MaxFrames = 1 << 25

	// maxTotal leaves room to merge and subtract profiles within 64 bits.
	maxTotal = 1 << 58
)

// The errors for input past the limits.
var (
	ErrTooManyStacks = fmt.Errorf("more than the limit of %d stacks", MaxStacks)
	ErrTooManyFrames = fmt.Errorf("more than the limit of %d frames in all stacks", MaxFrames)
	ErrTooLarge      = errors.New("the figures add up to more than the limit of 2^58")
)

// LiveOnlyNote is for a file that does not count what was freed.
const LiveOnlyNote = "The file has live figures only; the allocated ones repeat them."

// Builder gathers a file's rows into a profile, adding up those of one stack.
// The zero Builder is ready.
type Builder struct {
	// Profile takes the facts about the whole; Add fills its entries and total.
	Profile stackcollect.Profile

	index      map[string]int
	frames     int
	spare      []stackcollect.Frame // cut up for stacks, to allocate less often
	magnitudes [6]int64
}

// Expect makes room for n entries.
func (b *Builder) Expect(n int) {
	b.index = make(map[string]int, n)
	b.Profile.Entries = make([]stackcollect.Entry, 0, n)
}

// Add adds sum to the entry that key names. If the key is new, Add returns its
// entry, with a stack of depth blank frames, for the caller to describe before
// the next call. Otherwise it returns nil.
func (b *Builder) Add(key string, depth int, sum stackcollect.Sum) (*stackcollect.Entry, error) {
	for i, n := range [...]int64{sum.Allocs, sum.Frees, sum.AllocBytes, sum.FreeBytes, sum.Peak.Objects, sum.Peak.Bytes} {
		if room := maxTotal - b.magnitudes[i]; n > room || n < -room {
			return nil, ErrTooLarge
		}
		b.magnitudes[i] += max(n, -n)
	}
	p := &b.Profile
	at, known := b.index[key]
	if !known {
		at = len(p.Entries)
		if err := b.appendEntry(key, depth); err != nil {
			return nil, err
		}
	}
	p.Total.Add(sum.Stats)
	p.Peak.Objects += sum.Peak.Objects
	p.Peak.Bytes += sum.Peak.Bytes
	e := &p.Entries[at]
	sum.Add(e.Sum())
	e.Stats, e.Peak, e.Sampling = sum.Stats, sum.Peak, sum.Sampling
	if known {
		return nil, nil
	}
	return e, nil
}

func (b *Builder) appendEntry(key string, depth int) error {
	switch {
	case len(b.Profile.Entries) == MaxStacks:
		return ErrTooManyStacks
	case depth > MaxFrames-b.frames:
		return ErrTooManyFrames
	case b.index == nil:
		b.index = map[string]int{}
	}
	b.frames += depth
	if len(b.spare) < depth {
		b.spare = make([]stackcollect.Frame, max(depth, min(b.frames, 1<<14)))
	}
	var e stackcollect.Entry
	if depth > 0 {
		e.Stack, b.spare = b.spare[:depth:depth], b.spare[depth:]
	}
	b.index[key] = len(b.Profile.Entries)
	b.Profile.Entries = append(b.Profile.Entries, e)
	return nil
}

// Note adds a sentence to the profile's notes, once.
func (b *Builder) Note(sentence string) {
	if !slices.Contains(b.Profile.Notes, sentence) {
		b.Profile.Notes = append(b.Profile.Notes, sentence)
	}
}

// Finish returns the profile, sorted.
func (b *Builder) Finish() *stackcollect.Profile {
	p := b.Profile
	p.Sort()
	return &p
}

// StatsOf turns the figures that heap profiles list into the model's.
func StatsOf(allocated, live stackcollect.Usage) stackcollect.Stats {
	return stackcollect.Stats{
		Allocs: allocated.Objects, Frees: allocated.Objects - live.Objects,
		AllocBytes: allocated.Bytes, FreeBytes: allocated.Bytes - live.Bytes,
	}
}
