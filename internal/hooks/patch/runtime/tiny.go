//go:build ignore

package runtime

import "internal/runtime/math"

// The allocator packs objects under 16 bytes without pointers into shared blocks,
// and its countdown sees only the first in each. Sampling blocks would charge one
// line for its neighbours, and giving every object a block would make a heap of
// short strings several times larger. So tiny objects have a countdown of their
// own, in which each counts for its share of a block. Only one that is sampled
// gets a block to itself, where no neighbour can keep it alive.
//
// At rate 1 all are sampled, so each does take 16 bytes, and counts for those.

// allocprofTinySampler is an mcache's countdown for tiny objects.
type allocprofTinySampler struct {
	bytes   int64 // allocated so far
	nearest int64 // the smallest of next, or -1 while a table of rate 1 takes every object
	// next is the value of bytes past which each table takes a sample.
	next [len(allocprofTables)]int64
}

// allocprofTinyShares has the bytes that an object takes among others of its size.
var allocprofTinyShares = [maxTinySize]uint8{1, 1, 2, 3, 4, 5, 8, 8, 8, 16, 16, 16, 16, 16, 16, 16}

func allocprofTinyShare(size uintptr) uintptr {
	if raceenabled {
		return maxTinySize // the race detector shares no block
	}
	return uintptr(allocprofTinyShares[size%maxTinySize])
}

// count is inlined into the allocator's fast path, and runs while a table is open.
func (s *allocprofTinySampler) count(size uintptr) { s.bytes += int64(allocprofTinyShare(size)) }

// due reports whether some table samples the object that was counted last.
func (s *allocprofTinySampler) due() bool { return s.bytes > s.nearest }

// takeTurn reports whether table i samples that object, and if so draws its next.
func (s *allocprofTinySampler) takeTurn(i int) bool {
	if s.bytes <= s.next[i] {
		return false
	}
	s.draw(i)
	s.arm()
	return true
}

func (s *allocprofTinySampler) restart() {
	for i := allocprofExactTables; i < allocprofOpenTables; i++ {
		s.draw(i)
	}
	s.arm()
}

func (s *allocprofTinySampler) draw(i int) {
	s.next[i] = s.bytes + allocprofInterval(int(allocprofTables[i].header.RateOf(allocprofSiteTiny)))
}

func (s *allocprofTinySampler) arm() {
	s.nearest = math.MaxInt64
	for _, next := range s.next[allocprofExactTables:allocprofOpenTables] {
		s.nearest = min(s.nearest, next)
	}
	if allocprofExactTables > 0 {
		s.nearest = -1
	}
}
