// Package frametable numbers the distinct frames of a profile, so that a writer
// does its work once for each and not once for each use.
package frametable

import (
	"math/bits"

	"github.com/allocprof/allocprof/stackcollect"
)

// Table numbers frames from 0 in order of first use. The zero Table is ready.
type Table struct {
	// Frames is indexed by number.
	Frames []stackcollect.Frame

	numbers map[stackcollect.Frame]int
	// cache holds numbers plus 1, placed by address and line, which are much
	// cheaper to hash than two strings and nearly always tell frames apart.
	cache []int32
	shift uint8
}

const (
	cacheWays     = 4
	slotsPerFrame = 4
)

// Number returns f's number. A frame not seen before gets the next one.
func (t *Table) Number(f *stackcollect.Frame) int {
	if len(t.Frames)*slotsPerFrame >= len(t.cache) {
		t.growCache()
	}
	const odd = 0x9e3779b97f4a7c15
	start := (f.PC ^ uint64(f.Line)<<32 ^ uint64(len(f.Function))<<24) * odd >> t.shift
	slots := t.cache[start : start+cacheWays]
	for i, slot := range slots {
		if slot == 0 {
			n := t.lookUp(f)
			slots[i] = int32(n + 1)
			return n
		}
		if t.Frames[slot-1] == *f {
			return int(slot - 1)
		}
	}
	return t.lookUp(f)
}

// growCache starts an empty one, which refills as frames are used.
func (t *Table) growCache() {
	sizeBits := bits.Len(uint(max(len(t.cache), 1<<10)))
	t.cache, t.shift = make([]int32, 1<<sizeBits+cacheWays), uint8(64-sizeBits)
}

func (t *Table) lookUp(f *stackcollect.Frame) int {
	n, known := t.numbers[*f]
	if !known {
		if t.numbers == nil {
			t.numbers = map[stackcollect.Frame]int{}
		}
		n = len(t.Frames)
		t.numbers[*f] = n
		t.Frames = append(t.Frames, *f)
	}
	return n
}
