package sampler

import "github.com/allocprof/allocprof/internal/engine/offheap"

// RecordAlloc reports size bytes that an allocator outside the Go heap, such as
// mmap or C.malloc, handed out at addr. They are sampled like any others, at
// the caller's stack and tag, into entries marked OffHeap. If addr was reported
// before and never freed, the earlier block counts as freed. A zero addr or a
// size below 1 is ignored.
//
// With no window open, it costs one atomic load.
func RecordAlloc(addr uintptr, size int) {
	if offheap.Active() {
		offheap.Alloc(addr, size)
	}
}

// RecordFree reports that the block at addr is gone. Call it before the memory
// can be handed out again. An unknown or unsampled address is ignored.
func RecordFree(addr uintptr) {
	if offheap.Active() {
		offheap.Free(addr)
	}
}
