//go:build ignore

package runtime

import (
	"internal/abi"
	"internal/goarch"
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

// allocprofSlots writes the pointers in a block of memory: an object, a frame or
// a module's globals. It is one pointer behind, because what a slot says of the
// words beside it depends on whether those are pointers too.
type allocprofSlots struct {
	start, end uintptr
	scalars    uintptr // where the words before next that are no pointers begin
	next       uintptr // the address of the pointer still to write, or 0
	// doubtful says that the block may hold junk, which must not enter the graph.
	// Then only pointers into stack or to an allocated object are written.
	doubtful bool
	stack    stack
}

func (w *allocprofWalker) beginSlots(start, end uintptr, doubtful bool) {
	s := &w.slots
	s.start, s.end, s.scalars, s.next, s.doubtful = start, end, start, 0, doubtful
}

// addPointer takes the address of each pointer in turn.
func (w *allocprofWalker) addPointer(address uintptr) {
	s := &w.slots
	if s.next != 0 {
		if target := allocprofWordAt(s.next); target != 0 &&
			(!s.doubtful || s.stack.lo <= target && target < s.stack.hi || allocprofIsAllocated(target)) {
			w.writeSlot((s.next-s.start)/goarch.PtrSize, s.next, target, s.scalars < s.next, (address-s.next)/goarch.PtrSize-1)
		}
		s.scalars = s.next + goarch.PtrSize
	}
	s.next = address
}

// addPointers takes those of the words at address that have a bit in mask.
func (w *allocprofWalker) addPointers(address, words uintptr, mask *uint8) {
	for i := uintptr(0); i < words; i++ {
		if bits := *addb(mask, i/8) >> (i % 8); bits == 0 {
			i |= 7
		} else if bits&1 != 0 {
			w.addPointer(address + i*goarch.PtrSize)
		}
	}
}

func (w *allocprofWalker) endSlots() {
	w.addPointer(w.slots.end)
	w.encoder.EndSlots()
}

// writeSmallBlock does the work of beginSlots, addPointer and endSlots for most
// of the heap: an object whose bitmap is a single word.
func (w *allocprofWalker) writeSmallBlock(start, words, mask uintptr) {
	sys.Prefetch(start + 1024)
	if mask&1 == 0 && allocprofWordAt(start) >= w.lowestName {
		w.addClosure(start)
	}
	for rest := uint64(mask); rest != 0; {
		word := uintptr(sys.TrailingZeros64(rest))
		rest &= rest - 1
		address := start + word*goarch.PtrSize
		target := allocprofWordAt(address)
		if target == 0 {
			continue
		}
		mayHaveType := (mask<<1|1)>>(word%ptrBits)&1 == 0 && allocprofWordAt(address-goarch.PtrSize) >= w.lowestName
		scalarsAfter := min(uintptr(sys.TrailingZeros64(rest)), words) - word - 1
		if mayHaveType || scalarsAfter > 0 || !w.young.isKnownOld(target) {
			w.writeSlot(word, address, target, mayHaveType, scalarsAfter)
		} else {
			w.encoder.Pointer(uint64(word), uint64(target), 0, 0, 0)
		}
	}
	w.encoder.EndSlots()
	if mask == allocprofGraphMapPointers || mask == allocprofGraphChannelPointers {
		w.addContainer(start, words*goarch.PtrSize, mask)
	}
}

// writeSlot writes the pointer at address, given the words beside it that are
// in the same block and are no pointers.
func (w *allocprofWalker) writeSlot(word, address, target uintptr, scalarBefore bool, scalarsAfter uintptr) {
	var typ, length, capacity uint64
	var span *mspan
	if !w.young.isKnownOld(target) {
		w.queueIfYoung(target)
		span = spanOfHeap(target)
	} else if scalarsAfter > 0 {
		span = spanOfUnchecked(target)
	}
	if scalarsAfter > 0 && span != nil {
		second := allocprofGraphNoWord
		if scalarsAfter > 1 {
			second = uint64(allocprofWordAt(address + 2*goarch.PtrSize))
		}
		first, room := allocprofWordAt(address+goarch.PtrSize), span.objBase(target)+span.elemsize-target
		length, capacity = allocprofGraphLength(uint64(first), second, uint64(span.elemsize), uint64(room), goarch.PtrSize, !span.spanclass.noscan())
	}
	if scalarBefore {
		typ = uint64(w.typeBefore(address))
	}
	w.encoder.Pointer(uint64(word), uint64(target), typ, length, capacity)
}

func allocprofIsAllocated(address uintptr) bool {
	span := spanOfHeap(address)
	return span != nil && !span.isFreeOrNewlyAllocated(span.objIndex(address))
}

// addClosure writes the block's first word, which must be no pointer, if that
// is the entry of a function.
func (w *allocprofWalker) addClosure(start uintptr) {
	pc := allocprofWordAt(start)
	if findmoduledatap(pc) == nil {
		return
	}
	if f := findfunc(pc); f.valid() && f.entry() == pc {
		w.encoder.Pointer(0, uint64(pc), 0, 0, 0)
	}
}

// typeBefore returns the type that the word before a pointer would stand for as
// the first half of an interface, or 0. That word may be any number.
func (w *allocprofWalker) typeBefore(address uintptr) uintptr {
	word := allocprofWordAt(address - goarch.PtrSize)
	if word < minLegalPointer || word%goarch.PtrSize != 0 {
		return 0
	}
	if w.itabs.lowest <= word && word <= w.itabs.highest && *w.itabs.place(word) == word {
		return uintptr(allocprofStaticType((*itab)(unsafe.Pointer(word)).Type))
	}
	for module := &firstmoduledata; module != nil; module = module.next {
		if module.types <= word && word <= module.etypes-unsafe.Sizeof(_type{}) && allocprofIsType(word, module) {
			return word
		}
	}
	return 0
}

// allocprofIsType tells a descriptor from the names and strings that lie among
// a module's types.
func allocprofIsType(address uintptr, module *moduledata) bool {
	t := (*_type)(unsafe.Pointer(address))
	align := uintptr(t.Align_)
	return abi.Bool <= t.Kind_ && t.Kind_ <= abi.UnsafePointer &&
		align != 0 && align <= 8 && align&(align-1) == 0 && t.FieldAlign_ == t.Align_ &&
		t.Size_&(align-1) == 0 && t.PtrBytes <= t.Size_ && t.PtrBytes%goarch.PtrSize == 0 &&
		t.Str > 0 && uintptr(t.Str) < module.etypes-module.types
}

// allocprofItabs is the set of the addresses of all itabs. The runtime's table
// is keyed by their contents, and so is no help with a word that may point nowhere.
type allocprofItabs struct {
	set             allocprofScratch
	lowest, highest uintptr
}

// place returns where address is in the set, or would be.
func (t *allocprofItabs) place(address uintptr) *uintptr {
	for at := uintptr(allocprofMix(0, uint64(address))) * goarch.PtrSize; ; at += goarch.PtrSize {
		if place := (*uintptr)(t.set.at(at & (t.set.bytes - 1))); *place == address || *place == 0 {
			return place
		}
	}
}

func (w *allocprofWalker) listItabs() {
	t, known := &w.itabs, (*itabTableType)(atomic.Loadp(unsafe.Pointer(&itabTable)))
	t.lowest, t.highest = ^uintptr(0), 0
	// The size is a power of two.
	if !w.reserve(&t.set, 2*known.size*goarch.PtrSize) {
		return
	}
	for i := range known.size {
		if address := uintptr(atomic.Loadp(add(unsafe.Pointer(&known.entries), i*goarch.PtrSize))); address != 0 {
			*t.place(address) = address
			t.lowest, t.highest = min(t.lowest, address), max(t.highest, address)
		}
	}
}

// allocprofLowestName returns an address below which no function, type or itab lies.
func allocprofLowestName(itabs *allocprofItabs) uintptr {
	lowest := itabs.lowest
	for module := &firstmoduledata; module != nil; module = module.next {
		lowest = min(lowest, module.minpc, module.types)
	}
	return lowest
}
