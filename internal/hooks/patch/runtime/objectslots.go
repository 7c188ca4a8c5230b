//go:build ignore

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

// A table that records every object gives each span an array with a slot for each,
// in place of a list. A slot's position is the object's index, which leaves its bits
// for the birth. So there is nothing to append or to close up, and an object costs
// four bytes however the ages of its neighbours differ.
//
//	| site 3, birth 7 | empty | site 9, birth 8 | site 3, birth 8 | …
//
// A slot has only the low bits of the birth. Just before those would be ambiguous,
// the sweeper moves the object to the span's list, which keeps them all.
const (
	allocprofBirthBits  = 12
	allocprofOldestSlot = 1<<allocprofBirthBits - 2 // as an age; the youngest is -1
)

// allocprofObjectSlots is cut short after the span's number of objects.
type allocprofObjectSlots [allocprofSpanObjects]allocprofObjectSlot

// allocprofObjectSlot is 0 if it is empty.
type allocprofObjectSlot uint32

func allocprofMakeSlot(site, birth uint32) allocprofObjectSlot {
	return allocprofObjectSlot((site+1)<<allocprofBirthBits | birth%(1<<allocprofBirthBits))
}

func (s allocprofObjectSlot) site() uint32 { return uint32(s)>>allocprofBirthBits - 1 }

func (s allocprofObjectSlot) age(cycle uint32) int32 {
	return int32((cycle+1-uint32(s))%(1<<allocprofBirthBits)) - 1
}

// slotsOf needs a table that records all. It returns nil if the span has no slots.
func (t *allocprofTable) slotsOf(span *mspan) *allocprofObjectSlots {
	page := span.startAddr / pageSize
	region := (*allocprofRegion)(unsafe.Pointer(atomic.Loaduintptr(&t.regions[page/allocprofRegionPages%allocprofRegions])))
	if region == nil {
		return nil
	}
	return (*allocprofObjectSlots)(unsafe.Pointer(atomic.Loaduintptr(&region.slots[page%allocprofRegionPages])))
}

// setSlots needs the span's region to exist.
func (t *allocprofTable) setSlots(span *mspan, block uintptr) {
	region := (*allocprofRegion)(unsafe.Pointer(atomic.Loaduintptr(t.regionOf(span))))
	atomic.Storeuintptr(&region.slots[span.base()/pageSize%allocprofRegionPages], block)
}

func (t *allocprofTable) fillSlot(span *mspan, object uintptr, slot allocprofObjectSlot) bool {
	if t.slotsOf(span) == nil {
		block, _ := t.takeBlock(uint32(span.nelems))
		if block == 0 {
			return false
		}
		memclrNoHeapPointers(unsafe.Pointer(block), 4*uintptr(span.nelems))
		t.setSlots(span, block)
	}
	t.slotsOf(span)[object] = slot
	return true
}

// sweepSlots counts the objects that died or first survived, and empties the slots
// of the dead. It takes them by the word of mark bits.
func (s *allocprofSweeper) sweepSlots(slots *allocprofObjectSlots) {
	objects, kept := uintptr(s.span.nelems), false
	for first := uintptr(0); first < objects; first += 64 {
		word := (*[64]allocprofObjectSlot)(unsafe.Pointer(&slots[first]))
		present := ^uint64(0) >> (64 - min(64, objects-first))
		marked := readUnaligned64(unsafe.Pointer(s.span.gcmarkBits.bytep(first/8))) & present
		for dead := s.freeYoung(word, present&^marked); dead != 0; dead &= dead - 1 {
			slot := &word[sys.TrailingZeros64(dead)%64]
			s.died(slot.site(), slot.age(s.cycle))
			*slot = 0
		}
		for ; marked != 0; marked &= marked - 1 {
			i := uintptr(sys.TrailingZeros64(marked) % 64)
			if word[i] == 0 {
				continue
			}
			age := word[i].age(s.cycle)
			if age == 0 || s.unused != 0 {
				s.survived(word[i].site(), age)
			}
			if age == allocprofOldestSlot {
				s.moveToList(word[i].site(), first+i)
				word[i] = 0
			} else {
				kept = true
			}
		}
	}
	if !kept {
		s.t.setSlots(s.span, 0)
		s.t.freeBlock(uintptr(unsafe.Pointer(slots)), allocprofClassFor(uint32(objects)))
	}
}

// freeYoung does what died would for most of the dead, in a loop with no call and so
// with everything in registers. It returns the ones that it left.
func (s *allocprofSweeper) freeYoung(word *[64]allocprofObjectSlot, dead uint64) (left uint64) {
	own, cycle := s.own, s.cycle
	for ; dead != 0; dead &= dead - 1 {
		slot := &word[sys.TrailingZeros64(dead)%64]
		if *slot == 0 {
			continue
		}
		if cell := own.cell(slot.site()); cell != nil && slot.age(cycle) <= 0 {
			cell.Frees++
			*slot = 0
		} else {
			left |= dead & -dead
		}
	}
	return left
}

// moveToList must follow the sweep of the list.
func (s *allocprofSweeper) moveToList(site uint32, object uintptr) {
	if !s.t.addToList(s.t.listOf(s.span), site<<allocprofIndexBits|uint32(object), allocprofBornLongAgo, s.cycle-allocprofOldestSlot) {
		allocprofAdd(&s.t.header.Lost, 1)
	}
}
