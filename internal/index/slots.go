package index

import (
	"hash/maphash"
	"math/bits"
	"unsafe"
)

var seed = maphash.MakeSeed()

func hashStack(stack []uint32) uint64 {
	return maphash.Bytes(seed, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(stack))), 4*len(stack)))
}

// slots finds numbered things by their hash, which a map cannot do for a slice
// without a copy of it. It is open-addressed, and at most 7/8 full.
type slots struct {
	all  []slot
	used int
}

type slot struct{ hash, numberUp uint32 } // numberUp is 0 in a gap

func (s *slots) find(hash uint64, isIt func(number uint32) bool) (number uint32, found bool) {
	for i := range uint32(len(s.all)) {
		switch at := s.at(uint32(hash), i); {
		case at.numberUp == 0:
			return 0, false
		case at.hash == uint32(hash) && isIt(at.numberUp-1):
			return at.numberUp - 1, true
		}
	}
	return 0, false
}

func (s *slots) insert(hash uint64, number int) {
	s.reserve(1)
	s.put(slot{uint32(hash), uint32(number) + 1})
	s.used++
}

func (s *slots) at(hash, probe uint32) *slot { return &s.all[(hash+probe)&uint32(len(s.all)-1)] }

func (s *slots) put(item slot) {
	probe := uint32(0)
	for s.at(item.hash, probe).numberUp != 0 {
		probe++
	}
	*s.at(item.hash, probe) = item
}

func (s *slots) reserve(more int) {
	needed := (s.used+more)*8/7 + 1
	if needed <= len(s.all) {
		return
	}
	old := s.all
	s.all = make([]slot, 1<<bits.Len(uint(needed)))
	for _, item := range old {
		if item.numberUp != 0 {
			s.put(item)
		}
	}
}
