package objects

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// addressIndex finds the heap object at an address in constant time, for a heap
// that is not scattered.
type addressIndex struct {
	allocated []bitmapWord
	sorted    []span        // by base
	late      map[uint64]ID // by address, the objects of a span's later records

	low     uint64
	shift   uint
	buckets []uint32 // the last span that starts by the start of each stretch of 1<<shift bytes
}

// bucketsPerSpan is enough that in most heaps a bucket is a page or less, and so lies in one span.
const bucketsPerSpan = 8

// bytesPerLate is what an entry of a map takes, with the garbage of its growth.
const bytesPerLate = 64

// bitmapWord tells which of 64 places in a span hold an object.
type bitmapWord struct {
	bits  uint64
	first ID
}

func (x *addressIndex) build(m *memory, spans []span) {
	copy(extend(m, &x.sorted, len(spans)), spans)
	x.sorted = slices.DeleteFunc(x.sorted, func(s span) bool { return s.flags&spanOnStack != 0 })
	if len(x.sorted) == 0 {
		return
	}
	slices.SortFunc(x.sorted, func(a, b span) int { return cmp.Or(cmp.Compare(a.base, b.base), cmp.Compare(a.first, b.first)) })
	x.late = map[uint64]ID{}
	first := x.sorted[0]
	for _, s := range x.sorted[1:] {
		if s.base != first.base {
			first = s
		} else if s.size == first.size {
			m.charge(int64(s.end-s.first) * bytesPerLate)
			if m.budget.Err() == nil {
				x.addLate(s)
			}
		}
	}
	x.sorted = slices.CompactFunc(x.sorted, func(a, b span) bool { return a.base == b.base })
	x.low = x.sorted[0].base
	width := x.sorted[len(x.sorted)-1].base - x.low
	for width>>x.shift > bucketsPerSpan*uint64(len(x.sorted)) {
		x.shift++
	}
	extend(m, &x.buckets, int(width>>x.shift+2))
	for _, s := range x.sorted[1:] {
		x.buckets[(s.base-x.low-1)>>x.shift+1]++
	}
	for i := 1; i < len(x.buckets); i++ {
		x.buckets[i] += x.buckets[i-1]
	}
}

func (x *addressIndex) release(m *memory) {
	release(m, &x.allocated)
	release(m, &x.sorted)
	release(m, &x.buckets)
}

// likelySpan returns the span that has the start of the address's bucket. There must be a span.
func (x *addressIndex) likelySpan(address uint64) *span {
	return &x.sorted[x.buckets[min((address-x.low)>>(x.shift%64), uint64(len(x.buckets)-1))]]
}

// spanAt returns nil if the address is in none.
func (x *addressIndex) spanAt(address uint64) *span {
	if address < x.low || len(x.sorted) == 0 {
		return nil
	}
	bucket := min((address-x.low)>>x.shift, uint64(len(x.buckets)-2))
	at, last := x.buckets[bucket], x.buckets[bucket+1]
	for at < last {
		if middle := last - (last-at)/2; x.sorted[middle].base <= address {
			at = middle
		} else {
			last = middle - 1
		}
	}
	if s := &x.sorted[at]; address-s.base < s.bytes {
		return s
	}
	return nil
}

func (x *addressIndex) find(address uint64) (id ID, offset uint64) {
	s := x.spanAt(address)
	if s == nil {
		return None, 0
	}
	index := s.indexOf(address)
	offset = address - s.base - index*s.size
	if id := x.objectAt(s, index); id != None {
		return id, offset
	}
	if id, isLate := x.late[address-offset]; isLate {
		return id, offset
	}
	return None, 0
}

// objectAt returns None for a place that the span's first record left empty.
func (x *addressIndex) objectAt(s *span, index uint64) ID {
	if index/64 < uint64(s.words) {
		if word, bit := &x.allocated[s.firstWord+uint32(index/64)], uint64(1)<<(index%64); word.bits&bit != 0 {
			return word.first + ID(bits.OnesCount64(word.bits&(bit-1)))
		}
	}
	return None
}

func (s *span) isFull() bool { return uint64(s.end-s.first)*s.size == s.bytes }

func (s *span) indexOf(address uint64) uint64 {
	if s.bytes <= math.MaxUint32 { // a division of half the width is several times as fast
		return uint64(uint32(address-s.base) / uint32(s.size))
	}
	return (address - s.base) / s.size
}

func (x *addressIndex) addLate(s span) {
	id := s.first
	for i, word := range x.allocated[s.firstWord:][:s.words] {
		for rest := word.bits; rest != 0; rest, id = rest&(rest-1), id+1 {
			x.late[s.base+uint64(64*i+bits.TrailingZeros64(rest))*s.size] = id
		}
	}
}
