//go:build ignore

package runtime

import "internal/runtime/atomic"

// allocprofCellProcessors is how many Ps get cells. Any others share.
const allocprofCellProcessors = 512

// allocprofChunkMap holds, for each run of sites, the number of a P's chunk
// plus 1, or 0 if it has none.
type allocprofChunkMap [allocprofSiteLimit / allocprofChunkCells]uint32

type allocprofPaddedLock struct {
	mutex
	_ [56]byte
}

// ownChunks returns the running P's map, or nil. The caller must not be
// preemptible.
func (t *allocprofTable) ownChunks() *allocprofChunkMap {
	if pp := getg().m.p.ptr(); pp != nil && uint32(pp.id) < allocprofCellProcessors {
		return &t.chunkMaps[pp.id]
	}
	return nil
}

// cell returns the P's cell for a site. If it is nil, use lockCell.
func (t *allocprofTable) cell(own *allocprofChunkMap, site uint32) *allocprofCell {
	if own == nil {
		return nil
	}
	chunk := &own[site%allocprofSiteLimit/allocprofChunkCells]
	if *chunk == 0 && !t.addChunk(chunk, site) {
		return nil
	}
	return &t.chunks[*chunk-1][site%allocprofChunkCells]
}

func (t *allocprofTable) addChunk(chunk *uint32, site uint32) bool {
	if atomic.Load(&t.header.Chunks) == t.header.MaxChunks {
		return false
	}
	lock(&t.lock)
	if n := t.header.Chunks; n < t.header.MaxChunks {
		t.firstSites[n] = site - site%allocprofChunkCells
		atomic.Store(&t.header.Chunks, n+1)
		*chunk = n + 1
	}
	unlock(&t.lock)
	return *chunk != 0
}

func (t *allocprofTable) lockCell(site uint32) *allocprofCell {
	lock(&t.cellLocks[site%uint32(len(t.cellLocks))].mutex)
	return &t.sites[site].Shared
}

func (t *allocprofTable) unlockCell(site uint32) {
	unlock(&t.cellLocks[site%uint32(len(t.cellLocks))].mutex)
}

func allocprofAdd(counter *uint64, n uint64) { atomic.Xadd64(counter, int64(n)) }
