package account

import (
	"encoding/binary"
	"io"
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/allocprof/allocprof/internal/names/procmaps"
)

// The pages are counted in /proc/self/pagemap. smaps would lock the address space
// for a walk of the whole heap, and systemd's usual filter kills a caller of mincore.

// heap remembers where the Go heap lies, for as long as it keeps its size.
var heap struct {
	sync.Mutex
	mapped       int64
	start, limit uint64
	entries      []byte // a buffer, and an address in the heap
}

const (
	entryBytes = 8
	probePages = 256
	maxProbes  = 1024
)

// heapResident returns the resident bytes of the Go heap, or 0 if it cannot tell.
// The heap has mapped bytes, and at most slack more for the collector's buffers.
func heapResident(mapped, slack, anonymous int64) int64 {
	heap.Lock()
	defer heap.Unlock()
	if heap.entries == nil {
		heap.entries = make([]byte, entryBytes*probePages)
	}
	if heap.mapped != mapped {
		maps, _ := os.ReadFile("/proc/self/maps")
		heap.start, heap.limit = writableRun(string(maps), uint64(uintptr(unsafe.Pointer(&heap.entries[0]))))
		heap.mapped = mapped
	}
	// The heap may be in pieces, or touch another mapping, as on 32-bit systems.
	const growthStep = 4 << 20
	if size := int64(heap.limit - heap.start); size < mapped || size > mapped+slack+4*growthStep {
		return 0
	}
	pagemap, err := os.Open("/proc/self/pagemap")
	if err != nil {
		return 0
	}
	defer pagemap.Close()
	page := int64(os.Getpagesize())
	present, exclusive := countPages(pagemap, int64(heap.start)/page, int64(heap.limit)/page, heap.entries)
	// A page that was only ever read is present but not exclusive, and not in RSS.
	// After a fork the same bits mean a page that is.
	if present*page > anonymous {
		return exclusive * page
	}
	return present * page
}

// writableRun returns the adjoining writable regions of a map around an address.
func writableRun(maps string, address uint64) (start, limit uint64) {
	for line := range strings.Lines(maps) {
		region, _ := procmaps.ParseLine(line)
		if region.Writable && region.Start == limit {
			limit = region.Limit
		} else if start <= address && address < limit {
			break
		} else if region.Writable {
			start, limit = region.Start, region.Limit
		}
	}
	if address < start || address >= limit {
		return 0, 0
	}
	return start, limit
}

// countPages counts all pages from first to limit, or estimates from one probe in
// each of maxProbes equal stretches. It returns 0 if the pagemap cannot be read.
func countPages(pagemap io.ReaderAt, first, limit int64, entries []byte) (present, exclusive int64) {
	const presentBit, exclusiveBit = 63, 56
	stretch := max((limit-first+maxProbes-1)/maxProbes, probePages)
	for at := first; at < limit; at += stretch {
		pages := min(stretch, limit-at)
		probed := min(pages, probePages)
		// A fixed place in the stretch could fall in step with objects of one size.
		offset := int64(uint64(at) * 0x9e3779b97f4a7c15 >> 33 % uint64(pages-probed+1))
		if _, err := pagemap.ReadAt(entries[:entryBytes*probed], entryBytes*(at+offset)); err != nil {
			return 0, 0
		}
		var isPresent, isExclusive uint64
		for i := range probed {
			entry := binary.NativeEndian.Uint64(entries[entryBytes*i:])
			isPresent += entry >> presentBit
			isExclusive += entry >> presentBit & (entry >> exclusiveBit)
		}
		present += int64(isPresent) * pages / probed
		exclusive += int64(isExclusive) * pages / probed
	}
	return present, exclusive
}
