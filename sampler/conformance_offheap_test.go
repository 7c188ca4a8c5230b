package sampler_test

import (
	"sync"
	"testing"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

var offHeapCases = []conformanceCase{
	{"ManualAllocator", "reported blocks have stacks and tags, in the same profile, marked as outside the heap", caseManualAllocator},
	{"OffHeapOddCalls", "unknown, repeated and empty reports are harmless, and a reused address frees its last block", caseOffHeapOddCalls},
	{"OffHeapWindows", "each window counts its own blocks, at its own depth and filter", caseOffHeapWindows},
	{"OffHeapContext", "a block has the tag of a distant scope, and pprof labels on the hooked build", caseOffHeapContext},
	{"OffHeapEstimate", "blocks are sampled like objects, from any number of goroutines", caseOffHeapEstimate},
	{"OffHeapAllocatesNothing", "reporting allocates nothing with no window open, nor at a known stack with one", caseOffHeapAllocatesNothing},
}

func offHeap(p *stackcollect.Profile) *stackcollect.Profile {
	return p.Filter(func(e *stackcollect.Entry) bool { return e.OffHeap })
}

//go:noinline
func reportBlocks(base uintptr, count, size int) {
	for i := range count {
		sampler.RecordAlloc(base+uintptr(i*size), size)
	}
}

func releaseBlocks(base uintptr, count, size int) {
	for i := range count {
		sampler.RecordFree(base + uintptr(i*size))
	}
}

func caseManualAllocator(t *testing.T) {
	p := record(t, func() {
		sampler.Scope("cache", func() { reportBlocks(1<<24, 100, 32<<10) })
		releaseBlocks(1<<24, 40, 32<<10)
		sampler.Scope("memtable", func() { reportBlocks(1<<28, 2, 1<<20); churn(1, 64) })
	})
	expect(t, "cache", onlyEntry(t, tagged(p, "cache")).Stats, counted(100, 40, 32<<10))
	expect(t, "memtable", onlyEntry(t, tagged(offHeap(p), "memtable")).Stats, counted(2, 0, 1<<20))
	expect(t, "live outside the heap", offHeap(p).Total.LiveBytes(), 1920<<10+2<<20)
	expect(t, "all at the reporting line", at(p, "reportBlocks").Total, offHeap(p).Total)
	expect(t, "heap entry's mark", onlyEntry(t, at(p, "churn")).OffHeap, false)
}

func caseOffHeapOddCalls(t *testing.T) {
	sampler.RecordAlloc(0x9000, 1)
	p := record(t, func() {
		sampler.RecordFree(0x9000) // older than the window
		sampler.RecordFree(0)
		sampler.RecordAlloc(0, 64)
		sampler.RecordAlloc(0x1000, 0)
		sampler.RecordAlloc(0x1000, -1)

		sampler.RecordAlloc(0x2000, 100)
		sampler.RecordFree(0x2000)
		sampler.RecordFree(0x2000)

		sampler.RecordAlloc(0x3000, 20)
		sampler.RecordAlloc(0x3000, 3)
		sampler.RecordFree(0x3001)
	})
	expect(t, "figures", offHeap(p).Total, stackcollect.Stats{Allocs: 3, Frees: 2, AllocBytes: 123, FreeBytes: 120})
}

func caseOffHeapWindows(t *testing.T) {
	all := open(t)
	reportBlocks(0x1000, 4, 64)
	scoped := open(t, sampler.OnlyScoped(), sampler.Depth(1))
	sampler.Scope("db", func() { reportBlocks(0x2000, 2, 64) })
	reportBlocks(0x2000, 1, 64) // reuse, by a block that one window does not record
	releaseBlocks(0x1000, 3, 64)

	expect(t, "all", offHeap(read(t, all.Stop)).Total, counted(7, 4, 64))
	e := onlyEntry(t, offHeap(read(t, scoped.Stop)))
	expect(t, "scoped", e.Stats, counted(2, 1, 64))
	expect(t, "one frame, cut", len(e.Stack) == 1 && e.Truncated, true)
}

func caseOffHeapContext(t *testing.T) {
	p := record(t, func() {
		sampler.Scope("far", func() {
			labelled("a", func() { beneath(110, func() { reportBlocks(0x1000, 1, 64) }) })
		})
	})
	e := onlyEntry(t, offHeap(p))
	expect(t, "tag", e.Tag, "far")
	expect(t, "label", e.Labels["tenant"], byEngine("", "a"))
	expect(t, "32 frames, cut", len(e.Stack) == 32 && e.Truncated, true)
}

func caseOffHeapEstimate(t *testing.T) {
	const goroutines, count, size = 4, 25_000, 1000
	for _, rate := range []int{1, 512, 16 << 10} {
		p := record(t, func() {
			var workers sync.WaitGroup
			for g := range uintptr(goroutines) {
				workers.Go(func() {
					reportBlocks((g+1)<<26, count, size)
					releaseBlocks((g+1)<<26, count/2, size)
				})
			}
			workers.Wait()
		}, sampler.Rate(rate))
		got := offHeap(p).Total
		if rate == 1 {
			expect(t, "exact", got, counted(goroutines*count, goroutines*count/2, size))
			continue
		}
		expectEstimate(t, "allocated", got.AllocBytes, goroutines*count, size, rate)
		expectEstimate(t, "live", got.LiveBytes(), goroutines*count/2, size, rate)
	}
}

func caseOffHeapAllocatesNothing(t *testing.T) {
	report := func() { reportBlocks(0x1000, 10, 64); releaseBlocks(0x1000, 10, 64) }
	expect(t, "with no window", testing.AllocsPerRun(100, report), 0)
	p := record(t, func() {
		sampler.Scope("db", func() {
			labelled("a", func() { expect(t, "in a window", testing.AllocsPerRun(100, report), 0) })
		})
	})
	expect(t, "figures", offHeap(p).Total, counted(1010, 1010, 64))
}
