//go:build ignore

package runtime

import (
	"internal/goarch"
	"internal/runtime/atomic"
	"internal/runtime/gc"
	"internal/runtime/sys"
	"unsafe"
)

// allocprofStepPointers is more than any small object has.
const allocprofStepPointers = 2 * maxSmallSize / goarch.PtrSize

func allocprofArenas() []arenaIdx {
	lock(&mheap_.lock)
	arenas := mheap_.heapArenas // only appended to, and never freed
	unlock(&mheap_.lock)
	return arenas
}

// eachSpan visits every span of the heap, in a step of its own.
//
//go:nowritebarrierrec
func (w *allocprofWalker) eachSpan(visit func(*allocprofWalker, *mspan)) {
	for _, index := range allocprofArenas() {
		arena := mheap_.arenas[index.l1()][index.l2()]
		for i := range arena.pageInUse {
			for firsts := atomic.Load8(&arena.pageInUse[i]); firsts != 0; firsts &= firsts - 1 {
				if !w.nextStep() {
					return
				}
				w.pace.advance(allocprofSpanWork)
				visit(w, arena.spans[8*i+sys.TrailingZeros8(firsts)])
				w.endStep()
			}
		}
	}
}

// allocprofFilled returns the index below which a span's objects are allocated
// and initialized. The load orders the reads of those objects after it.
func allocprofFilled(span *mspan) uint16 {
	const _ = -(unsafe.Offsetof(span.freeIndexForScan) % 4) // must be aligned
	return uint16(atomic.Load((*uint32)(unsafe.Pointer(&span.freeIndexForScan))))
}

// allocprofExists reports whether an object existed when the span was filled up
// to the given index. Above that, only the last collection's survivors did.
func allocprofExists(span *mspan, index uintptr, filled uint16) bool {
	return index < uintptr(filled) || *span.allocBits.bytep(index / 8)>>(index%8)&1 != 0
}

//go:nowritebarrierrec
func (w *allocprofWalker) writeOldObjects(span *mspan) {
	w.writeSpecials(span)
	filled, count := w.filledAtStart(span), uintptr(span.nelems)
	first := uintptr(0)
	for ; !allocprofExists(span, first, filled); first++ {
		if first == count-1 {
			return
		}
	}
	if notes := w.young.notesAt(span.base()); notes != nil && !span.spanclass.noscan() {
		notes.sums[allocprofPageOf(span.base())], _ = allocprofSumOf(span)
		w.pace.advance(min(span.npages*pageSize, maxSmallSize))
	}
	w.pace.advance(count * allocprofObjectWork)
	w.beginSpan(span, 0)
	for first < count {
		end := max(first+1, min(uintptr(filled), count))
		for end < count && allocprofExists(span, end, filled) {
			end++
		}
		w.writeObjects(span, first, end)
		for first = end; first < count && !allocprofExists(span, first, filled); {
			first++
		}
	}
	w.encoder.EndSpan()
}

func (w *allocprofWalker) beginSpan(span *mspan, age uint64) {
	var flags uint64
	switch {
	case span.spanclass.noscan():
	case heapBitsInSpan(span.elemsize):
		flags = allocprofGraphSpanPointers
	case span.spanclass.sizeclass() == 0:
		flags = allocprofGraphSpanPointers | allocprofGraphSpanTyped
	default:
		flags = allocprofGraphSpanPointers | allocprofGraphSpanTyped | allocprofGraphSpanHeader
	}
	w.encoder.Span(uint64(span.base()), uint64(span.elemsize), uint64(span.nelems), flags|age)
}

// writeObjects writes the objects from index first up to end.
func (w *allocprofWalker) writeObjects(span *mspan, first, end uintptr) {
	w.objects += uint64(end - first)
	start, size := span.base()+first*span.elemsize, span.elemsize
	switch {
	case span.spanclass.noscan():
		for i := first; i < end; i, start = i+1, start+size {
			w.encoder.Object(uint64(i), 0)
			if size >= allocprofGraphChannelSize {
				w.addFlatChannel(start, size)
			}
		}
	case heapBitsInSpan(size):
		for i := first; i < end; i, start = i+1, start+size {
			w.encoder.Object(uint64(i), 0)
			w.writeSmallBlock(start, size/goarch.PtrSize, span.heapBitsSmallForAddr(start))
		}
	default:
		for i := first; i < end; i++ {
			w.writeTypedObject(span, i)
		}
	}
}

func (w *allocprofWalker) writeTypedObject(span *mspan, index uintptr) {
	start := span.base() + index*span.elemsize
	// A large object has no type, and so no pointers, until it has been cleared.
	pointers, end := span.typePointersOfUnchecked(start), start+span.elemsize
	w.encoder.Object(uint64(index), allocprofStaticType(pointers.typ))
	w.beginSlots(start, end, false)
	if span.spanclass.sizeclass() != 0 {
		w.slots.scalars += gc.MallocHeaderSize
	}
	if w.addTypePointers(pointers, end) {
		w.endSlots()
	}
}

// addTypePointers splits a large object into steps. If it returns false, the
// walk has failed and the object may be gone.
func (w *allocprofWalker) addTypePointers(pointers typePointers, end uintptr) bool {
	for count := 1; ; count++ {
		var address uintptr
		pointers, address = pointers.next(end)
		if address == 0 {
			return true
		}
		w.addPointer(address)
		if count%allocprofStepPointers == 0 {
			w.pace.advance(allocprofStepPointers * goarch.PtrSize)
			if !w.splitStep() {
				return false
			}
		}
	}
}
