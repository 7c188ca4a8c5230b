//go:build ignore

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// allocprofUnusedShare divides the room of a span that is under half full among its
// survivors.
func allocprofUnusedShare(span *mspan, survivors uint16) uint64 {
	if survivors == 0 || 2*survivors >= span.nelems {
		return 0
	}
	return uint64(span.npages*pageSize)/uint64(survivors) - uint64(span.elemsize)
}

func (s *allocprofSweeper) chargeUnused(site uint32) {
	if site != s.pinnedSite {
		s.t.pin(s.pinnedSite, s.pinnedBytes)
		s.pinnedSite, s.pinnedBytes = site, 0
	}
	s.pinnedBytes += s.unused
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
