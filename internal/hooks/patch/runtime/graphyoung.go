//go:build ignore

package runtime

import (
	"internal/goarch"
	"internal/runtime/atomic"
	"unsafe"
)

// An object is old if it existed before any root was read, and young otherwise.
//
// Young objects cannot be left out: a slice or map that grew during the walk
// would lose all that it holds. Nor can they all be written: the program may make
// garbage faster than the walk reads it. So the old ones are written span by
// span, and then just the young ones that something in the graph refers to. By
// then, an array that was being copied into is complete.
type allocprofYoung struct {
	arenas allocprofScratch // the address of each arena's notes, or 0
	// queue holds the addresses of the young objects still to write.
	queue  allocprofScratch
	queued uintptr
	// limit caps the objects written, old and young. The program may be extending a
	// list as fast as the walk follows it.
	limit  uint64
	noting allocprofGate // open until every span has been noted
}

// allocprofArenaNotes is by page. Its two large bitmaps are touched only where the
// program is at work.
type allocprofArenaNotes struct {
	// filled is allocprofFilled at the start, for the span that begins at the
	// page; or allocprofAllOld, for each page of a span that has no more room.
	filled  [pagesPerArena]uint16
	isNoted [pagesPerArena]uint32 // 1 if so
	// isRecent is for a large object that is old, but is written with the young.
	isRecent [pagesPerArena]bool
	// wanted has a bit for each young object that is written or queued.
	wanted [pagesPerArena][1 << allocprofIndexBits / 8]uint8

	// stacks has a bit for each g that has been seen to.
	stacks [pagesPerArena]uint32
	// sums is allocprofSumOf, from before the span was written, if it has pointers.
	sums [pagesPerArena]uint32
	// moved has a bit for each address that the write barrier has reported.
	moved    [pagesPerArena][pageSize / allocprofMovedGrain / 32]uint32
	hasMoved [pagesPerArena]bool
}

const (
	allocprofMovedGrain = 8 // the size of the smallest object
	allocprofAllOld     = 1<<16 - 1
	allocprofArenaLimit = 1 << arenaBits
)

func allocprofPageOf(address uintptr) uintptr { return address / pageSize % pagesPerArena }

// notesAt returns nil if there are none for the address, which may be any.
func (y *allocprofYoung) notesAt(address uintptr) *allocprofArenaNotes {
	if index := uintptr(arenaIndex(address)); index < allocprofArenaLimit {
		return (*allocprofArenaNotes)(unsafe.Pointer(allocprofWordAt(y.arenas.address + index*goarch.PtrSize)))
	}
	return nil
}

// needNotes takes an address in the heap. It returns nil if the walk has failed.
func (w *allocprofWalker) needNotes(address uintptr) *allocprofArenaNotes {
	var notes allocprofScratch
	if w.young.notesAt(address) == nil && w.reserve(&notes, unsafe.Sizeof(allocprofArenaNotes{})) {
		atomic.Storeuintptr((*uintptr)(w.young.arenas.at(uintptr(arenaIndex(address))*goarch.PtrSize)), notes.address)
	}
	return w.young.notesAt(address)
}

func (y *allocprofYoung) free() {
	if y.arenas.address != 0 {
		for _, index := range allocprofArenas() {
			notes := allocprofScratch{uintptr(unsafe.Pointer(y.notesAt(arenaBase(index)))), unsafe.Sizeof(allocprofArenaNotes{})}
			notes.free()
		}
	}
	y.arenas.free()
	y.queue.free()
	y.queued = 0
}

// reserveNotes maps the notes of every arena, and reports whether it could.
func (w *allocprofWalker) reserveNotes() bool {
	if w.reserve(&w.young.arenas, allocprofArenaLimit*goarch.PtrSize) && w.reserve(&w.young.queue, 64<<10) {
		for _, index := range allocprofArenas() {
			w.needNotes(arenaBase(index))
		}
	}
	return w.outcome.Problem == 0
}

// noteOldObjects follows watchMoves. To note every span takes a while, in which the
// allocators note each that they are about to use. So what is old is of one moment,
// to within a span for each P and size class.
//
//go:nowritebarrierrec
func (w *allocprofWalker) noteOldObjects() {
	w.eachSpan(func(w *allocprofWalker, span *mspan) { w.young.note(span, false) })
	w.young.noting.close()
}

// allocprofAllocatedInWalk does for the allocator what it does between collections.
func allocprofAllocatedInWalk(span *mspan) {
	if span.spanclass.sizeclass() == 0 {
		allocprofNoteSpan(span, true)
	}
	span.freeIndexForScan = span.freeindex
	allocprofWalk.follower.countAllocation(span.elemsize)
}

func allocprofNoteSpan(span *mspan, isNew bool) {
	if y := &allocprofWalk.young; y.noting.enter() {
		y.note(span, isNew)
		y.noting.leave()
	}
}

// note does nothing the second time, or in an arena that is newer than the walk.
//
//go:nowritebarrierrec
func (y *allocprofYoung) note(span *mspan, isNew bool) {
	first, page := y.notesAt(span.base()), allocprofPageOf(span.base())
	if first == nil || !atomic.Cas(&first.isNoted[page], 0, 1) || isNew {
		return
	}
	// A large object may take long to fill, so it is read late unless it has survived.
	if span.spanclass.sizeclass() == 0 {
		first.isRecent[page] = !span.isUserArenaChunk
		return
	}
	filled, pages := allocprofFilled(span), uintptr(1)
	for filled < span.nelems && allocprofExists(span, uintptr(filled), 0) {
		filled++
	}
	if filled == span.nelems {
		filled, pages = allocprofAllOld, span.npages
	}
	for address := span.base(); address < span.base()+pages*pageSize; address += pageSize {
		if notes := y.notesAt(address); notes != nil {
			notes.filled[allocprofPageOf(address)] = filled
		}
	}
}

func (w *allocprofWalker) filledAtStart(span *mspan) uint16 {
	if notes := w.young.notesAt(span.base()); notes != nil {
		return notes.filled[allocprofPageOf(span.base())]
	}
	return 0
}

func (w *allocprofWalker) isOld(span *mspan, index uintptr) bool {
	notes := w.young.notesAt(span.base())
	return notes != nil && notes.isRecent[allocprofPageOf(span.base())] || allocprofExists(span, index, w.filledAtStart(span))
}

func (n *allocprofArenaNotes) wantedBit(span *mspan, index uintptr) (*uint8, uint8) {
	return &n.wanted[allocprofPageOf(span.base())][index/8], 1 << (index % 8)
}

// isWritten reports whether the object is in the graph, or is queued for it.
func (w *allocprofWalker) isWritten(span *mspan, index uintptr) bool {
	if allocprofExists(span, index, w.filledAtStart(span)) {
		return true
	}
	notes := w.young.notesAt(span.base())
	if notes == nil {
		return false
	}
	bits, bit := notes.wantedBit(span, index)
	return *bits&bit != 0
}

// refer returns an address for the graph, which must then have its object too.
func (w *allocprofWalker) refer(address uintptr) uint64 {
	w.queueIfYoung(address)
	return uint64(address)
}

// isKnownOld spares most pointers the cost of queueIfYoung.
func (y *allocprofYoung) isKnownOld(address uintptr) bool {
	notes := y.notesAt(address)
	return notes != nil && notes.filled[allocprofPageOf(address)] == allocprofAllOld
}

func (w *allocprofWalker) queueIfYoung(address uintptr) {
	span := spanOfHeap(address)
	if span == nil || span.isUserArenaChunk {
		return
	}
	y, index := &w.young, span.objIndex(address)
	if w.isWritten(span, index) {
		return
	}
	if notes := w.needNotes(span.base()); notes != nil && w.grow(&y.queue, y.queued, goarch.PtrSize) {
		bits, bit := notes.wantedBit(span, index)
		*bits |= bit
		*(*uintptr)(y.queue.at(y.queued)) = address
		y.queued += goarch.PtrSize
	}
}

// writeYoungObjects takes the latest first, and stops when the queue has leave bytes.
//
//go:nowritebarrierrec
func (w *allocprofWalker) writeYoungObjects(leave uintptr) {
	for y := &w.young; y.queued > leave && w.nextStep(); w.endStep() {
		y.queued -= goarch.PtrSize
		address := *(*uintptr)(y.queue.at(y.queued))
		span := spanOfHeap(address)
		if span == nil {
			continue // past the end of a large object, whose span was being set up
		}
		if index := span.objIndex(address); w.objects < y.limit && allocprofExists(span, index, allocprofFilled(span)) {
			age := uint64(allocprofGraphSpanYoung)
			if w.isOld(span, index) {
				age = 0
			}
			w.pace.advance(allocprofYoungWork)
			w.beginSpan(span, age)
			w.writeObjects(span, index, index+1)
			w.encoder.EndSpan()
		} else {
			bits, bit := y.notesAt(span.base()).wantedBit(span, index)
			*bits &^= bit
		}
	}
}
