//go:build ignore

package runtime

import (
	"internal/runtime/atomic"
	"unsafe"
)

// allocprofCellProcessors is how many Ps get cells. Any others share.
const allocprofCellProcessors = 256

// allocprofChunkMap holds the address of a P's chunk for each run of sites, or 0.
type allocprofChunkMap [allocprofSiteLimit / allocprofChunkCells]uintptr

type allocprofPaddedLock struct {
	mutex
	_ [56]byte
}

// ownChunks returns the running P's map. The last map stays empty, for a thread
// that can have no cells. The caller must not be preemptible.
func (t *allocprofTable) ownChunks() *allocprofChunkMap {
	id := uint32(allocprofCellProcessors)
	if pp := getg().m.p.ptr(); pp != nil {
		id = min(id, uint32(pp.id))
	}
	return &t.chunkMaps[id]
}

func (own *allocprofChunkMap) chunk(site uint32) *uintptr {
	return &own[site%allocprofSiteLimit/allocprofChunkCells]
}

// cell returns the P's cell for a site. If it is nil, use lockCell.
func (own *allocprofChunkMap) cell(site uint32) *allocprofCell {
	chunk := *own.chunk(site)
	if chunk == 0 {
		return nil
	}
	return &(*allocprofChunk)(unsafe.Pointer(chunk))[site%allocprofChunkCells]
}

// lockCell returns the site's shared cell. If it can, it also gives the P a
// cell of its own for the next time.
func (t *allocprofTable) lockCell(site uint32) *allocprofCell {
	own := t.ownChunks()
	if own != &t.chunkMaps[allocprofCellProcessors] && t.used.chunks.Load() < t.plan.MaxChunks {
		lock(&t.lock)
		if n := t.used.chunks.Load(); n < t.plan.MaxChunks {
			t.firstSites[n] = site - site%allocprofChunkCells
			allocprofPublish(&t.used.chunks, &t.header.Chunks, n+1)
			*own.chunk(site) = uintptr(unsafe.Pointer(&t.chunks[n]))
		}
		unlock(&t.lock)
	}
	lock(&t.cellLocks[site%uint32(len(t.cellLocks))].mutex)
	return &t.sites[site].Shared
}

func (t *allocprofTable) unlockCell(site uint32) {
	unlock(&t.cellLocks[site%uint32(len(t.cellLocks))].mutex)
}

func allocprofAdd(counter *uint64, n uint64) { atomic.Xadd64(counter, int64(n)) }
