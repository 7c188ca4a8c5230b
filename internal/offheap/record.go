// Package offheap samples the blocks that allocators outside the Go heap report.
package offheap

import (
	"math"
	"math/rand/v2"
	"runtime"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/hooked"
	"github.com/allocprof/allocprof/internal/marker"
	"github.com/allocprof/allocprof/stackcollect"
)

const (
	// libraryFrames is room for the frames of Scope, which Read drops.
	libraryFrames = 32
	// skippedFrames are Callers, record, Alloc and sampler.RecordAlloc.
	skippedFrames = 4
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
			w.record(addr, size)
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

func (w *Window) record(addr uintptr, size int) {
	defer hooked.Unmute(hooked.Mute())
	var buffer [engine.MaxDepth + libraryFrames]uintptr
	kept := w.config.Depth + libraryFrames
	site := stackcollect.Site{OffHeap: true}
	var owner engine.Owner
	var depth int
	if marker.Used() {
		depth = runtime.Callers(skippedFrames, buffer[:])
		marks := marker.Read(buffer[:depth])
		site.Tag, owner = marks.Tag, marks.Owner
	} else {
		depth = runtime.Callers(skippedFrames, buffer[:kept])
		site.Tag, owner, site.Labels = hooked.Current()
	}
	if w.config.Admits(site.Tag, owner) {
		site.Stack, site.Truncated = buffer[:min(depth, kept)], depth >= kept
		w.ensureLedger().alloc(addr, size, &site)
	}
}

func (w *Window) free(addr uintptr) {
	if l := w.ledger.Load(); l != nil {
		l.free(addr)
	}
}
