//go:build ignore

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// chargeUnused shares the room of a span that is under half full among its
// survivors, of which entries has the sampled ones. It runs in the span's sweep.
func (t *allocprofTable) chargeUnused(span *mspan, entries []uint32) {
	survivors := uint64(span.countAlloc())
	if survivors == 0 || 2*survivors >= uint64(span.nelems) {
		return
	}
	share := uint64(span.npages*pageSize)/survivors - uint64(span.elemsize)
	var site uint32
	var bytes uint64
	for _, entry := range entries {
		if entry&allocprofBirth != 0 {
			continue
		}
		if entry>>allocprofIndexBits != site {
			t.pin(site, bytes)
			site, bytes = entry>>allocprofIndexBits, 0
		}
		bytes += share
	}
	t.pin(site, bytes)
}

func (t *allocprofTable) pin(site uint32, bytes uint64) {
	const mostProbes = 8
	if bytes == 0 {
		return
	}
	slots := &t.pins()[t.header.Cycle%2]
	for probe := range uint32(mostProbes) {
		word := &slots[(site*0x9e3779b1>>16+probe)%allocprofPinSlots]
		if atomic.Load64(word) == 0 && atomic.Cas64(word, 0, uint64(site)<<allocprofPinBits|bytes) {
			return
		}
		if atomic.Load64(word)>>allocprofPinBits == uint64(site) {
			atomic.Xadd64(word, int64(bytes))
			return
		}
	}
}

// clearPins runs with the world stopped, before a collection's sweep. It writes
// only what it must, since a recording's pages go to disk.
func (t *allocprofTable) clearPins() {
	slots := &t.pins()[t.header.Cycle%2]
	for i := range slots {
		if slots[i] != 0 {
			slots[i] = 0
		}
	}
}

func (t *allocprofTable) pins() *allocprofPins {
	return (*allocprofPins)(t.section(allocprofSectionPins))
}

func allocprofPlanPins(header *allocprofHeader) {
	header.AddSection(allocprofSectionPins, uint32(unsafe.Sizeof(allocprofPins{})))
}
