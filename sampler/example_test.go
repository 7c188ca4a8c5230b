package sampler_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

// pages is where the examples keep what they allocate.
var pages [100]*[1024]byte

//go:noinline
func loadPages(count int) {
	for i := range count {
		pages[i] = new([1024]byte)
	}
}

func dropPages() { clear(pages[:]) }

// The usual way in. Its output has addresses, which differ from build to build.
func ExampleStartAllocationSampling() {
	defer dropPages()
	if err := sampler.StartAllocationSampling(); err != nil {
		log.Fatal(err)
	}
	loadPages(100)
	if err := sampler.StopAllocationSampling(os.Stderr, 10); err != nil {
		log.Fatal(err)
	}
}

func ExampleStopAllocationSampling() {
	fmt.Println(sampler.StopAllocationSampling(os.Stderr, 10))
	// Output: allocprof: allocation sampling is not started
}

func ExampleStopAllocationSamplingWith() {
	defer dropPages()
	if err := sampler.StartAllocationSampling(sampler.Rate(1), sampler.Depth(1), sampler.OnlyScoped()); err != nil {
		log.Fatal(err)
	}
	sampler.Scope("cache", func() { loadPages(100) })
	if err := sampler.StopAllocationSamplingWith(dump.Folded(os.Stdout), 10); err != nil {
		log.Fatal(err)
	}
	// Output: (cut);github.com/allocprof/allocprof/sampler_test.loadPages 102400
}

func ExampleStart() {
	defer dropPages()
	session, err := sampler.Start(sampler.Rate(1))
	if err != nil {
		log.Fatal(err)
	}
	loadPages(100)
	clear(pages[10:])
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	top := p.Top(1, stackcollect.AllocSpace).Entries[0]
	fmt.Println(top.Allocs, "allocated,", top.Frees, "freed,", top.LiveBytes(), "bytes live")
	// Output: 100 allocated, 90 freed, 10240 bytes live
}

func ExampleSession_Snapshot() {
	defer dropPages()
	session, err := sampler.Start(sampler.Rate(1), sampler.OnlyScoped())
	if err != nil {
		log.Fatal(err)
	}
	defer session.Stop() //nolint:errcheck // the snapshots have said it all
	for _, count := range []int{10, 30} {
		sampler.Scope("cache", func() { loadPages(count) })
		p, err := session.Snapshot()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(p.Total.Allocs, "allocated so far,", p.Total.LiveObjects(), "live")
	}
	// Output:
	// 10 allocated so far, 10 live
	// 40 allocated so far, 30 live
}

func ExampleScope() {
	defer dropPages()
	session, err := sampler.Start(sampler.Rate(1), sampler.OnlyScoped())
	if err != nil {
		log.Fatal(err)
	}
	sampler.Scope("acme", func() { loadPages(30) })
	sampler.Scope("globex", func() { loadPages(10) })
	loadPages(5) // outside every scope, so OnlyScoped leaves it out
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	for _, g := range p.Group(stackcollect.ByTag) {
		fmt.Println(g.Name, g.Flat.AllocBytes)
	}
	// Output:
	// acme 30720
	// globex 10240
}

func ExampleSession_Dump() {
	defer dropPages()
	session, err := sampler.Start(sampler.Rate(1), sampler.Depth(1), sampler.OnlyScoped())
	if err != nil {
		log.Fatal(err)
	}
	defer session.Close()
	for _, count := range []int{10, 30} {
		sampler.Scope("load", func() { loadPages(count) })
		if err := session.Dump(dump.Folded(os.Stdout, dump.ByValue(stackcollect.AllocObjects)), 0); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// (cut);github.com/allocprof/allocprof/sampler_test.loadPages 10
	// (cut);github.com/allocprof/allocprof/sampler_test.loadPages 40
}

func ExampleSession_StopWith() {
	defer dropPages()
	session, err := sampler.Start(sampler.Rate(1), sampler.Depth(1), sampler.OnlyScoped())
	if err != nil {
		log.Fatal(err)
	}
	sampler.Scope("load", func() { loadPages(10) })
	if err := session.StopWith(dump.Folded(os.Stdout), 0); err != nil {
		log.Fatal(err)
	}
	// Output: (cut);github.com/allocprof/allocprof/sampler_test.loadPages 10240
}

func ExampleSession_Close() {
	session, err := sampler.Start()
	if errors.Is(err, sampler.ErrBusy) {
		return // another session is in the way: try again later
	} else if err != nil {
		log.Fatal(err)
	}
	session.Close()
	_, err = session.Snapshot()
	fmt.Println(err)
	// Output: allocprof: the session is already stopped
}

func ExampleMaxStacks() {
	defer dropPages()
	session, err := sampler.Start(sampler.Rate(1), sampler.OnlyScoped(), sampler.MaxStacks(1))
	if err != nil {
		log.Fatal(err)
	}
	sampler.Scope("load", func() {
		loadPages(10)
		loadPages(10)
		loadPages(10)
	})
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	overflow := p.Filter(func(e *stackcollect.Entry) bool { return e.Overflow })
	fmt.Println(overflow.Total.Allocs, "of", p.Total.Allocs, "in the overflow entry")
	// Output: 20 of 30 in the overflow entry
}

// A label that differs for each request only takes room. This keeps the route.
func ExampleLabels() {
	defer dropPages()
	session, err := sampler.Start(sampler.Rate(1), sampler.OnlyScoped(), sampler.Labels("route"))
	if err != nil {
		log.Fatal(err)
	}
	for _, id := range []string{"7f3", "c01", "9ad"} {
		pprof.Do(context.Background(), pprof.Labels("route", "/load", "request", id), func(context.Context) {
			sampler.Scope("load", func() { loadPages(10) })
		})
	}
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Total.Allocs, "allocations in", len(p.Entries), "entry")
	// Output: 30 allocations in 1 entry
}

// These two options suit a server: the session forces no collection, and leaves
// the process's own heap profile as it is.
func ExampleKeepRate() {
	session, err := sampler.Start(sampler.KeepRate(), sampler.NoGC())
	if err != nil {
		log.Fatal(err)
	}
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Rate == runtime.MemProfileRate, p.AsOfLastGC)
	// Output: true true
}

func ExampleRecordAlloc() {
	session, err := sampler.Start(sampler.Rate(1))
	if err != nil {
		log.Fatal(err)
	}
	// A real allocator passes what mmap or malloc returned.
	sampler.RecordAlloc(0x10000, 32<<10)
	sampler.RecordAlloc(0x20000, 4<<10)
	sampler.RecordFree(0x10000)
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	outside := p.Filter(func(e *stackcollect.Entry) bool { return e.OffHeap })
	fmt.Println(outside.Total.LiveBytes(), "bytes live outside the Go heap")
	// Output: 4096 bytes live outside the Go heap
}

func ExampleHooked() {
	// Recording everything is cheap only with the hooks.
	rate := 4096
	if sampler.Hooked() {
		rate = 1
	}
	session, err := sampler.Start(sampler.Rate(rate))
	if err != nil {
		log.Fatal(err)
	}
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.HasPeak == sampler.Hooked())
	// Output: true
}
