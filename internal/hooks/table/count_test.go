package table

import (
	"testing"
	"unsafe"
)

func TestCountFollowsTheFinishedCollection(t *testing.T) {
	// The site had 8 survivors at the peak and 5 after collection 3. The sweep of
	// collection 4 has so far found 2 more, and freed 1 young object.
	site := Site{Aged: [7]uint64{3}, Shared: Cell{Allocs: 2}, Survivors: Survivors{Latest: 7<<32 | 4, Previous: 5, Peak: 8}}
	for name, c := range map[string]struct {
		finished   uint32
		cycleBytes uint64
		moreFrees  uint64
		live, peak uint64
	}{
		"mid-sweep":                        {3, 100, 0, 5, 8},
		"mid-sweep, above the peak so far": {3, 999, 0, 5, 8},
		"mid-sweep, after freeing most":    {3, 100, 14, 2, 8},
		"swept":                            {4, 100, 0, 7, 8},
		"swept, at a new peak":             {4, 999, 0, 7, 7},
	} {
		v := laidOut(t, Header{
			Version: FileVersion, MaxSites: 1, Sites: 1, MaxChunks: 2, Chunks: 1,
			Cycle: 4, Finished: c.finished, CycleBytes: c.cycleBytes, PeakCycle: 2, PeakBytes: 500,
		})
		v.sites[0], v.chunks[0][0] = site, Cell{Allocs: 18, Frees: 1}
		v.sites[0].Aged[1] = c.moreFrees
		counts, found := v.Count(nil, 1)
		if got := counts[0]; got.Allocs != 20 || got.Frees() != 4+c.moreFrees || got.Live != c.live || got.Peak != c.peak || found.Last.Cycle != c.finished {
			t.Errorf("%s: got %+v of %+v, want %d live and %d at the peak", name, got, found, c.live, c.peak)
		}
	}
}

func TestCountOfVersion1(t *testing.T) {
	type survivors = struct{ cycle, count uint32 }
	// Two sites that never free have 10 objects each. Collection 4 found 6 of each.
	unswept := cellVersion1{allocs: 10, last: survivors{4, 6}}
	for name, c := range map[string]struct {
		peakCycle uint32
		cells     [2]cellVersion1
		live      [2]uint64
		blurred   bool
	}{
		"swept":                     {4, [2]cellVersion1{{10, 0, survivors{5, 9}, survivors{4, 6}}, {10, 0, survivors{5, 7}, survivors{4, 6}}}, [2]uint64{9, 7}, false},
		"mid-sweep, after the peak": {4, [2]cellVersion1{{10, 0, survivors{5, 2}, survivors{4, 6}}, unswept}, [2]uint64{6, 6}, false},
		"mid-sweep, otherwise":      {1, [2]cellVersion1{{allocs: 10, last: survivors{5, 2}}, unswept}, [2]uint64{2, 6}, true},
	} {
		v := laidOut(t, Header{Version: 1, MaxSites: 2, Sites: 2, MaxChunks: 2, Chunks: 1, Cycle: 5, PeakCycle: c.peakCycle})
		*(*[2]cellVersion1)(unsafe.Pointer(&v.chunks[0])) = c.cells
		counts, found := v.Count(nil, 2)
		if live := [2]uint64{counts[0].Live, counts[1].Live}; live != c.live || found.Blurred != c.blurred || counts[1].Allocs != 10 {
			t.Errorf("%s: got %+v of %+v, want %v live", name, counts, found, c.live)
		}
	}
}
