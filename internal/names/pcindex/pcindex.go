// Package pcindex numbers addresses, so that what is known of each can be kept
// in a slice. A large profile looks up millions of frames, so this does less
// for each than a map: one multiplication, and nearly always one slot.
package pcindex

import "math/bits"

// Index numbers addresses from 0 in order of first use. Its zero value is ready.
type Index struct {
	slots []slot // open-addressed, a power of two long, at most a quarter full
	shift uint8
	used  int
}

type slot struct {
	pc       uint64
	numberUp int // the number plus 1, so 0 in a gap
}

// Number returns pc's number. A new address gets the next one, which is the
// length of a slice that the caller extends for each.
func (x *Index) Number(pc uint64) int {
	if 4*x.used >= len(x.slots) {
		x.grow()
	}
	s := x.slotOf(pc)
	if s.numberUp == 0 {
		x.used++
		*s = slot{pc, x.used}
	}
	return s.numberUp - 1
}

// AppendNumbers appends the Number of each address. It spares most of them the call.
func AppendNumbers[PC uint64 | uintptr](numbers []int, x *Index, pcs []PC) []int {
	for _, pc := range pcs {
		if i := uint64(pc) * odd >> (x.shift & 63); i < uint64(len(x.slots)) && x.slots[i].pc == uint64(pc) && pc != 0 {
			numbers = append(numbers, x.slots[i].numberUp-1)
		} else {
			numbers = append(numbers, x.Number(uint64(pc)))
		}
	}
	return numbers
}

const odd = 0x9e3779b97f4a7c15

func (x *Index) slotOf(pc uint64) *slot {
	for i := pc * odd >> (x.shift & 63); ; i++ {
		if s := &x.slots[i&uint64(len(x.slots)-1)]; s.pc == pc || s.numberUp == 0 {
			return s
		}
	}
}

func (x *Index) grow() {
	old, sizeBits := x.slots, bits.Len(uint(max(len(x.slots), 128)))
	x.slots, x.shift = make([]slot, 1<<sizeBits), uint8(64-sizeBits)
	for _, s := range old {
		if s.numberUp != 0 {
			*x.slotOf(s.pc) = s
		}
	}
}
