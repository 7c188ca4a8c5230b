package table

import "sync/atomic"

// Counts are a site's cells, added up.
type Counts struct {
	Allocs     uint64
	YoungFrees uint64 // of objects that survived no collection
	Aged       [7]uint64
	AgeSum     uint64
	Peak       uint64
}

// Peak names the collection that found the most live bytes. Cycle is 0 if none
// has found any.
type Peak struct {
	Cycle uint32
	Time  int64
}

// Count adds up the cells of the first n sites, reusing counts.
func (v *View) Count(counts []Counts, n int) ([]Counts, Peak) {
	if cap(counts) < n {
		// Unlike append, make lets a collection interrupt it while it clears.
		counts = make([]Counts, n, n+n/4)
	}
	counts = counts[:n]
	for attempt := 1; ; attempt++ {
		clear(counts)
		cycle := atomic.LoadUint32(&v.Header.Cycle)
		peak := v.peak()
		// Frees come first, so that none is seen without its allocation.
		for i := range counts {
			counts[i].Aged, counts[i].AgeSum = v.sites[i].Aged, v.sites[i].AgeSum
		}
		v.eachCell(counts, func(c *Counts, cell *Cell) {
			c.YoungFrees += atomic.LoadUint64(&cell.Frees)
			c.Peak += uint64(cell.survivors(peak.Cycle))
		})
		v.eachCell(counts, func(c *Counts, cell *Cell) { c.Allocs += atomic.LoadUint64(&cell.Allocs) })
		// A new peak since the start would have overwritten counts of the old.
		steady := atomic.LoadUint32(&v.Header.PeakCycle) <= peak.Cycle || atomic.LoadUint32(&v.Header.Cycle) == cycle
		if steady || attempt == 4 {
			return counts, peak
		}
	}
}

func (v *View) peak() Peak {
	h := v.Header
	if atomic.LoadUint64(&h.CycleBytes) > atomic.LoadUint64(&h.PeakBytes) {
		return Peak{h.Cycle, h.CycleTime}
	}
	return Peak{h.PeakCycle, h.PeakTime}
}

func (c *Cell) survivors(cycle uint32) uint32 {
	if last := c.Last; last.Cycle == cycle {
		return last.Count
	}
	if peak := c.Peak; peak.Cycle == cycle {
		return peak.Count
	}
	return 0
}

func (v *View) eachCell(counts []Counts, visit func(*Counts, *Cell)) {
	for i := range counts {
		visit(&counts[i], &v.sites[i].Shared)
	}
	for i := range min(atomic.LoadUint32(&v.Header.Chunks), uint32(len(v.chunks))) {
		run := counts[min(uint64(v.firstSites[i]), uint64(len(counts))):]
		for j := range min(len(run), ChunkCells) {
			visit(&run[j], &v.chunks[i][j])
		}
	}
}
