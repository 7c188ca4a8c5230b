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
	nearest int64 // the smallest of next
	shared  int64 // nearest, or -1 while a table of rate 1 takes every object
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
func (s *allocprofTinySampler) due() bool { return s.bytes > s.shared }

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
	for i := range allocprofOpenTables {
		s.draw(i)
	}
	s.arm()
}

// draw gives a table of rate 1 no turn: it counts blocks like other objects.
func (s *allocprofTinySampler) draw(i int) {
	if t := allocprofTables[i]; t.config.Rate == 1 {
		s.next[i] = math.MaxInt64
	} else {
		s.next[i] = s.bytes + allocprofInterval(int(t.header.RateOf(allocprofSiteTiny)))
	}
}

func (s *allocprofTinySampler) arm() {
	s.nearest, s.shared = math.MaxInt64, math.MaxInt64
	for i, t := range allocprofTables[:allocprofOpenTables] {
		if s.nearest = min(s.nearest, s.next[i]); t.config.Rate == 1 {
			s.shared = -1
		}
	}
	s.shared = min(s.shared, s.nearest)
}
