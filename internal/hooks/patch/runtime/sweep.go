//go:build ignore

package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	"unsafe"
)

// allocprofCycle numbers the collection being swept, or the last one.
func allocprofCycle() uint32 { return mheap_.sweepgen / 2 }

// allocprofNextCycle runs with the world stopped, when one collection has
// marked and the sweep of the one before is known to be complete.
func allocprofNextCycle() {
	for _, t := range allocprofTables[:allocprofOpenTables] {
		h := t.header
		if h.CycleBytes > h.PeakBytes {
			h.PeakCycle, h.PeakTime, h.PeakBytes = h.Cycle, h.CycleTime, h.CycleBytes
		}
		h.CycleBytes, h.CycleTime, h.Cycle = 0, allocprofNow(), allocprofCycle()
	}
}

// allocprofSweep runs once the span's mark bits are final.
func allocprofSweep(span *mspan) {
	for _, t := range allocprofTables[:allocprofOpenTables] {
		if list := t.listOf(span); list != nil && *list != 0 {
			t.sweep(span, list)
		}
	}
}

// sweep counts each listed object as freed or surviving, and keeps the latter.
func (t *allocprofTable) sweep(span *mspan, list *allocprofList) {
	entries := unsafe.Slice(list.entry(0), list.length())
	own, cycle := t.ownChunks(), allocprofCycle()
	var kept, survivors int
	var age int32
	for _, entry := range entries {
		if entry&allocprofBirth != 0 {
			kept = allocprofDropBareBirth(entries, kept)
			entries[kept] = entry
			kept++
			// Cycles have 31 bits, and may wrap.
			age = int32((cycle-entry)<<1) >> 1
			continue
		}
		site, object := entry>>allocprofIndexBits, uintptr(entry%(1<<allocprofIndexBits))
		marked := *span.gcmarkBits.bytep(object / 8)>>(object%8)&1 != 0
		if marked {
			entries[kept] = entry
			kept++
			if age < 0 {
				continue
			}
			survivors++
		} else if age > 0 {
			t.sites[site].freeAged(uint32(age))
			continue
		}
		if cell := own.cell(site); cell != nil {
			cell.swept(marked, t.header)
		} else {
			t.lockCell(site).swept(marked, t.header)
			t.unlockCell(site)
		}
	}
	if survivors > 0 {
		atomic.Xadd64(&t.header.CycleBytes, int64(float64(survivors)*t.weight(span.elemsize)))
	}
	if kept = allocprofDropBareBirth(entries, kept); kept > 0 {
		*list = allocprofMakeList(list.block(), list.class(), uint32(kept), allocprofSwept)
	} else {
		t.freeBlock(list.block(), list.class())
		*list = 0
	}
}

// allocprofDropBareBirth forgets a birth entry whose objects are all gone.
func allocprofDropBareBirth(entries []uint32, kept int) int {
	if kept > 0 && entries[kept-1]&allocprofBirth != 0 {
		return kept - 1
	}
	return kept
}

func (s *allocprofSite) freeAged(age uint32) {
	allocprofAdd(&s.Aged[min(sys.Len64(uint64(age)), len(s.Aged))-1], 1)
	allocprofAdd(&s.AgeSum, uint64(age))
}

// swept counts a survivor, or an object that died before its first collection.
func (c *allocprofCell) swept(survived bool, h *allocprofHeader) {
	if !survived {
		c.Frees++
		return
	}
	if c.Last.Cycle != h.Cycle {
		if c.Last.Cycle == h.PeakCycle {
			c.Peak = c.Last
		}
		c.Last = allocprofSurvivors{Cycle: h.Cycle}
	}
	c.Last.Count++
}
