package stackcollect

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
)

func nameByAddress(pc uintptr) Frame {
	return Frame{PC: uint64(pc), Function: fmt.Sprintf("pkg.f%d", pc)}
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// distinctSites differ from the first in one field each.
var distinctSites = []Site{
	{Stack: []uintptr{1, 2}},
	{Stack: []uintptr{2, 1}},
	{Stack: []uintptr{1}},
	{Stack: []uintptr{1, 2, 0}},
	{},
	{Stack: []uintptr{1, 2}, Tag: "x"},
	{Stack: []uintptr{1, 2}, Type: "x"},
	{Stack: []uintptr{1, 2}, Labels: map[string]string{"x": "y"}},
	{Stack: []uintptr{1, 2}, Labels: map[string]string{"y": "x"}},
	{Stack: []uintptr{1, 2}, Truncated: true},
	{Stack: []uintptr{1, 2}, OffHeap: true},
}

func TestCountsByStack(t *testing.T) {
	var c Collector
	stack := []uintptr{1, 2}
	id := c.Alloc(stack, "a", 100)
	expect(t, "id of the same stack", c.Alloc(stack, "a", 20), id)
	c.Free(id, 100)
	stack[0] = 3 // the caller's buffer is the caller's again
	c.Alloc(stack, "a", 500)

	p := c.Profile(nameByAddress)
	expect(t, "total", p.Total, Stats{3, 1, 620, 100})
	expect(t, "entries", len(p.Entries), 2)
	expect(t, "largest", p.Entries[0].Stack[0].Function, "pkg.f3")
	expect(t, "next", p.Entries[1].Stack[0].Function, "pkg.f1")
	expect(t, "its figures", p.Entries[1].Stats, Stats{2, 1, 120, 100})
}

func keyOf(site *Site) key { return key{Stack: site.Stack, Attributes: new(site.attributes())} }

func TestCollidingHashesMergeNothing(t *testing.T) {
	var c Collector
	for range 2 {
		for i := range distinctSites {
			k := keyOf(&distinctSites[i])
			r := c.lock(k, 42)
			r.shard.Unlock()
			s := c.lockStripe()
			if cell := s.find(k, 42); cell != nil && cell.record != r {
				t.Errorf("a stripe takes site %d for another", i)
			}
			s.admit(r).Add(Stats{Allocs: 1, AllocBytes: int64(i)})
			s.mu.Unlock()
		}
	}
	sites := 0
	c.Each(func(site Site, sum Sum) {
		sites++
		expect(t, "allocations", sum.Allocs, 2)
		expect(t, "the site of these bytes", keyOf(&site).Equal(keyOf(&distinctSites[sum.AllocBytes/2])), true)
	})
	expect(t, "sites", sites, len(distinctSites))
}

func TestEqualLabelsShareAnEntry(t *testing.T) {
	var c Collector
	for range 20 { // maps give their pairs in a different order each time
		c.AllocAt(Site{Labels: map[string]string{"a": "1", "b": "2", "c": "3"}}, 1)
	}
	c.AllocAt(Site{}, 1)
	c.AllocAt(Site{Labels: map[string]string{}}, 1)
	expect(t, "entries", len(c.Profile(nil).Entries), 2)
}

func TestOverflowKeepsTheTotal(t *testing.T) {
	c := Collector{MaxStacks: 1000}
	for pc := range uintptr(50_000) {
		if id := c.Alloc([]uintptr{pc}, "", 8); pc%2 == 0 {
			c.Free(id, 8)
		}
	}
	c.Alloc([]uintptr{1}, "", 8) // a known stack still counts by itself
	p := c.Profile(nameByAddress)
	expect(t, "entries", len(p.Entries), 1001)
	expect(t, "total", p.Total, Stats{50_001, 25_000, 400_008, 200_000})
	expect(t, "the first is the overflow entry", p.Entries[0].Overflow, true)
	expect(t, "its allocations", p.Entries[0].Allocs, 49_000)

	c.Clear()
	for pc := range uintptr(1001) {
		c.Alloc([]uintptr{pc}, "", 8)
	}
	overflow := c.Profile(nameByAddress).Filter(func(e *Entry) bool { return e.Overflow })
	expect(t, "overflow once Clear has made room", overflow.Total.Allocs, 1)
}

func TestStaleIDsAreHarmless(t *testing.T) {
	var c Collector
	c.Free(StackID{}, 8)
	stale := c.Alloc([]uintptr{1}, "", 8)
	c.Clear()
	c.Free(stale, 8)
	c.Alloc([]uintptr{1}, "", 8) // takes the stale id's place
	c.Free(stale, 8)
	c.Free(StackID{}, 8)
	expect(t, "total", c.Profile(nameByAddress).Total, Stats{Allocs: 1, AllocBytes: 8})
}

func TestHitAllocatesNothing(t *testing.T) {
	labels := map[string]string{"tenant": "a"}
	for name, c := range map[string]*Collector{"exact": {}, "sampled": {Rate: 4096}, "full": {MaxStacks: 1}} {
		allocs := testing.AllocsPerRun(100, func() {
			stack := [32]uintptr{1, 2, 3}
			c.Free(c.Alloc(stack[:], "tag", 64), 64)
			c.Free(c.AllocAt(Site{Stack: stack[:], Type: "T", Labels: labels}, 64), 64)
		})
		expect(t, name, allocs, 0)
	}
}

func TestConcurrentUse(t *testing.T) {
	const goroutines, rounds = 8, 2000
	c := Collector{MaxStacks: 50}
	hammer := func(alongside func()) {
		var workers sync.WaitGroup
		for range goroutines {
			workers.Go(func() {
				for i := range uintptr(rounds) {
					c.Free(c.Alloc([]uintptr{i % 100}, "", 3), 1)
					if i%500 == 0 {
						alongside()
					}
				}
			})
		}
		workers.Wait()
	}
	hammer(c.Clear)
	c.Clear()
	hammer(func() { c.Profile(nameByAddress) })
	p := c.Profile(nameByAddress)
	expect(t, "total", p.Total, Stats{goroutines * rounds, goroutines * rounds, 3 * goroutines * rounds, goroutines * rounds})
	expect(t, "entries", len(p.Entries), 51)
}

func TestEstimate(t *testing.T) {
	exact := Observed{Size: 48, Rate: 1, Allocs: 10, Frees: 4}.Estimate()
	expect(t, "at rate 1", exact, Sum{Stats: Stats{10, 4, 480, 192}, Sampling: Sampling{Samples: 10}})

	// At a size equal to the rate, p = 1 - 1/e, and a sample stands for 1.58198.
	scaled := Observed{Size: 4096, Rate: 4096, Allocs: 1000, Frees: 900, PeakObjects: 500}.Estimate()
	expect(t, "objects", [3]int64{scaled.Allocs, scaled.LiveObjects(), scaled.Peak.Objects}, [3]int64{1582, 158, 791})
	expect(t, "bytes", scaled.AllocBytes, 6_479_777)
	expect(t, "error", math.Round(scaled.Sampling.AllocError()/100), 1243)

	dead := Observed{Size: 24, Rate: 4096, Allocs: 7, Frees: 7}.Estimate()
	expect(t, "live, with no live sample", [2]int64{dead.LiveObjects(), dead.LiveBytes()}, [2]int64{})
}

func TestSampledCollectorIsUnbiased(t *testing.T) {
	const rate = 4096
	random := rand.New(rand.NewPCG(3, 4))
	c := Collector{Rate: rate}
	var bytes, variance float64
	var frees []func()
	for range 200_000 {
		size := 8 << random.IntN(12)
		p := 1 - math.Exp(-float64(size)/rate)
		bytes += float64(size)
		variance += float64(size*size) * (1 - p) / p
		if random.Float64() < p {
			id := c.Alloc(nil, "", size)
			frees = append(frees, func() { c.Free(id, size) })
		}
	}
	e := c.Profile(nil).Entries[0]
	if off := (float64(e.AllocBytes) - bytes) / math.Sqrt(variance); math.Abs(off) > 6 {
		t.Errorf("%d bytes is %.1f sigma from %.0f", e.AllocBytes, off, bytes)
	}
	// A sample adds at most rate² to the variance, which bounds that sum's own sigma.
	if off := (e.Sampling.AllocVariance - variance) / (rate * math.Sqrt(variance)); math.Abs(off) > 6 {
		t.Errorf("the variance %g is %.1f sigma from %g", e.Sampling.AllocVariance, off, variance)
	}
	for _, free := range frees {
		free()
	}
	e = c.Profile(nil).Entries[0]
	expect(t, "live once all are freed", [3]int64{e.LiveObjects(), e.LiveBytes(), int64(e.Sampling.LiveVariance)}, [3]int64{})
}

func TestAReaderNeverSeesAStackBeforeItsAllocation(t *testing.T) {
	var c Collector
	var done atomic.Bool
	var writer sync.WaitGroup
	writer.Go(func() {
		for pc := range uintptr(20_000) {
			c.Alloc([]uintptr{pc}, "", 8)
		}
		done.Store(true)
	})
	empty := 0
	for !done.Load() {
		c.Each(func(_ Site, sum Sum) {
			if sum.Allocs == 0 {
				empty++
			}
		})
	}
	writer.Wait()
	if empty > 0 {
		t.Errorf("%d stacks were visited with no allocation", empty)
	}
}
