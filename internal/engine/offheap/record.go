// Package offheap samples the blocks that allocators outside the Go heap report.
package offheap

import (
	"math"
	"math/rand/v2"
	"runtime"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/engine/marker"
	"github.com/allocprof/allocprof/stackcollect"
)

const (
	// libraryFrames is room for the frames of Scope, which Read drops.
	libraryFrames = 32
	// skippedFrames are Callers, Alloc and sampler.RecordAlloc.
	skippedFrames = 3
)

// Active reports whether any window is open.
func Active() bool { return windows.open.Load() != nil }

// Alloc reports a block to every open window, at the stack of its caller's caller.
func Alloc(addr uintptr, size int) {
	if addr == 0 || size < 1 {
		return
	}
	for _, w := range openWindows() {
		w.free(addr) // in case the last block here was never reported freed
		if !w.ended.Load() && sampled(size, w.config.Rate) {
			// Unwinding is most of the cost, so it starts as high up as it can.
			var buffer [engine.MaxDepth + libraryFrames]uintptr
			stack := buffer[:]
			if !marker.Used() { // a marker may lie far above the frames kept
				stack = stack[:w.keptFrames()]
			}
			w.record(addr, size, stack[:runtime.Callers(skippedFrames, stack)])
		}
	}
}

// Free reports the end of a block to every open window.
func Free(addr uintptr) {
	for _, w := range openWindows() {
		w.free(addr)
	}
}

// sampled is true with probability 1 - exp(-size/rate), as for the Go heap. A
// draw for each block needs no countdown for goroutines to share.
func sampled(size, rate int) bool {
	if rate == 1 {
		return true
	}
	draw, intervals := rand.Float64(), float64(size)/float64(rate)
	// The first test is implied by the second, and spares most blocks the exp.
	return draw < intervals && draw < -math.Expm1(-intervals)
}

func (w *Window) keptFrames() int { return w.config.Depth + libraryFrames }

func (w *Window) record(addr uintptr, size int, stack []uintptr) {
	defer hooked.Unmute(hooked.Mute())
	site := stackcollect.Site{Stack: stack[:min(len(stack), w.keptFrames())], Truncated: len(stack) >= w.keptFrames(), OffHeap: true}
	var owner engine.Owner
	if w.heap.KeepsContext {
		site.Tag, owner, site.Labels = hooked.Current(&w.config)
	} else {
		marks := marker.Read(stack)
		site.Tag, owner = marks.Tag, marks.Owner
	}
	if w.config.Admits(site.Tag, owner) {
		w.ensureLedger().alloc(addr, size, &site)
	}
}

func (w *Window) free(addr uintptr) {
	if l := w.ledger.Load(); l != nil {
		l.free(addr)
	}
}
