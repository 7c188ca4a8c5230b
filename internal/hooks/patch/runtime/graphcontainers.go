//go:build ignore

package runtime

import "internal/goarch"

// The headers of maps and channels have no type in the heap, so they are known by
// their size, their pointers, and counts that agree with what those point to.

// addContainer follows the slots of a small object, whose pointers are in mask.
func (w *allocprofWalker) addContainer(start, size, mask uintptr) {
	var header allocprofGraphHeader
	switch {
	case size == allocprofGraphMapSize && mask == allocprofGraphMapPointers:
		room := allocprofReadHeader(&header, start)
		w.writeContainer(allocprofGraphMap(&header, room))
	case size == allocprofGraphChannelSize && mask == allocprofGraphChannelPointers:
		room := allocprofReadHeader(&header, start)
		w.writeContainer(allocprofGraphChannel(&header, room))
	}
}

// addFlatChannel follows an object with no pointers, of a channel's size or more.
func (w *allocprofWalker) addFlatChannel(start, size uintptr) {
	const buffer = allocprofGraphHeaderPointer * goarch.PtrSize
	if allocprofWordAt(start+buffer)-start > allocprofGraphChannelSize {
		return
	}
	var header allocprofGraphHeader
	allocprofReadHeader(&header, start)
	w.writeContainer(allocprofGraphFlatChannel(&header, uint64(start), uint64(size)))
}

func (w *allocprofWalker) writeContainer(c allocprofGraphContainer) {
	if c.Kind != 0 {
		w.encoder.Container(c)
	}
}

// addStackMap follows the slots of a stack object of a map's size. A map that does
// not escape has its header there.
func (w *allocprofWalker) addStackMap(start, mask uintptr) {
	var header allocprofGraphHeader
	room := allocprofReadHeader(&header, start)
	c := allocprofGraphMap(&header, room)
	if mask == allocprofGraphMapPointers && c.Kind != 0 {
		w.encoder.StackContainer(c)
	}
}

// allocprofReadHeader returns the room at the header's pointer, or 0 outside the heap.
func allocprofReadHeader(header *allocprofGraphHeader, start uintptr) (room uint64) {
	for i := range header {
		header[i] = uint64(allocprofWordAt(start + uintptr(i)*goarch.PtrSize))
	}
	target := uintptr(header[allocprofGraphHeaderPointer])
	span := spanOfHeap(target)
	if span == nil {
		return 0
	}
	return uint64(span.objBase(target) + span.elemsize - target)
}
