// Collector times a hit in stackcollect.Collector, and a pair of RecordAlloc and
// RecordFree, against one mutex and a map. It fails if, on all cores, either is
// the slower or allocates.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

// operation is the i-th call of one goroutine.
type operation func(goroutine, i int)

type contest struct {
	name       string
	ours, peer operation
	rate       int // of the session that ours needs, or 0
}

func hits(distinct int) contest {
	stacks := make([][]uintptr, distinct)
	for i := range stacks {
		for frame := range 16 {
			stacks[i] = append(stacks[i], uintptr(0x400000+i*1024+frame*40))
		}
	}
	pick := func(goroutine, i int) []uintptr { return stacks[(i*(2*goroutine+1)+goroutine)&(distinct-1)] }
	ours, peer := new(stackcollect.Collector), newOneLock(1)
	return contest{
		name: fmt.Sprintf("collector hit, %d stacks", distinct),
		ours: func(goroutine, i int) { ours.Alloc(pick(goroutine, i), "tag", 64) },
		peer: func(goroutine, i int) { peer.alloc(pick(goroutine, i), "tag", 64) },
	}
}

// reports keeps about 500 blocks live for each goroutine, all from one stack.
func reports(rate int) contest {
	address := func(goroutine, i int) uintptr { return uintptr((goroutine+1)<<20 + i%1024*64) }
	peer := newOneLock(rate)
	return contest{
		name: fmt.Sprintf("RecordAlloc+RecordFree, rate %d", rate),
		rate: rate,
		ours: func(goroutine, i int) {
			sampler.RecordAlloc(address(goroutine, i), 64)
			sampler.RecordFree(address(goroutine, i+512))
		},
		peer: func(goroutine, i int) {
			peer.recordAlloc(address(goroutine, i), 64)
			peer.recordFree(address(goroutine, i+512))
		},
	}
}

// measure returns the time of a call as its goroutine sees it, which stays flat
// as cores are added if the operation scales.
func measure(op operation, cores, calls int) (nanoseconds, allocs float64) {
	var before, after runtime.MemStats
	var workers sync.WaitGroup
	runtime.ReadMemStats(&before)
	start := time.Now()
	for goroutine := range cores {
		workers.Go(func() {
			for i := range calls {
				op(goroutine, i)
			}
		})
	}
	workers.Wait()
	elapsed := time.Since(start)
	runtime.ReadMemStats(&after)
	return float64(elapsed) / float64(calls), float64(after.Mallocs-before.Mallocs) / float64(cores*calls)
}

// result has a sorted figure for each round.
type result struct{ ours, peer, ratio, allocs []float64 }

func (c contest) run(cores, rounds, calls int) (r result) {
	if c.rate > 0 {
		session, err := sampler.Start(sampler.Rate(c.rate))
		if err != nil {
			log.Fatal(err)
		}
		defer session.Stop() //nolint:errcheck // only the time matters
	}
	measure(c.ours, cores, calls)
	measure(c.peer, cores, calls)
	for range rounds {
		ours, allocs := measure(c.ours, cores, calls)
		peer, _ := measure(c.peer, cores, calls)
		r = result{append(r.ours, ours), append(r.peer, peer), append(r.ratio, ours/peer), append(r.allocs, allocs)}
	}
	for _, figures := range [][]float64{r.ours, r.peer, r.ratio, r.allocs} {
		slices.Sort(figures)
	}
	return r
}

func main() {
	rounds := flag.Int("rounds", 11, "interleaved rounds; the table has their median")
	calls := flag.Int("calls", 500_000, "calls by each goroutine in a round")
	flag.Parse()
	if *rounds < 1 || *calls < 1 {
		log.Fatal("-rounds and -calls must be at least 1")
	}
	allCores, median, passed := runtime.GOMAXPROCS(0), *rounds/2, true
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "operation\tcores\tns\tone lock, ns\tratio (range)\tallocs")
	for _, c := range []contest{hits(1024), hits(16), reports(4096), reports(1)} {
		for _, cores := range slices.Compact([]int{1, allCores}) {
			r := c.run(cores, *rounds, *calls)
			fmt.Fprintf(table, "%s\t%d\t%.1f\t%.1f\t%.2f (%.2f-%.2f)\t%.3f\n",
				c.name, cores, r.ours[median], r.peer[median], r.ratio[median], r.ratio[0], r.ratio[*rounds-1], r.allocs[median])
			// Starting the goroutines takes a few allocations.
			if cores > 1 && r.ratio[median] >= 1 || r.allocs[median]*float64(*calls) > 100 {
				passed = false
			}
		}
	}
	table.Flush()
	if !passed {
		log.Fatal("slower than one lock on all cores, or allocating")
	}
}
