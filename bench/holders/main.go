// Command holders measures the analysis of a heap graph: its time against one
// collection, its memory, how much of the live heap it reaches, and how much of
// two real heaps it can name. It exits with status 1 if a figure is over its
// bound. bench/graph measures what writing the graph costs the program.
//
//	go tool allochook run ./bench/holders [-objects N] [-package PATH] [-connections N] [-v]
//
// Reading the binary costs the same at any size, so a small heap misses the bounds.
// On the plain build, use go build, which keeps the DWARF.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/allocprof/allocprof/bench/internal/orders"
	"github.com/allocprof/allocprof/bench/internal/scorecard"
	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/input/self"
	"github.com/allocprof/allocprof/internal/output"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/stackcollect"
)

var (
	objectCount = flag.Int("objects", orders.Objects, "objects in the large heap, of 40 bytes on average")
	checked     = flag.String("package", "net/http", "the package that go/types checks, with all that it imports")
	connections = flag.Int("connections", 2000, "requests in flight through net/http")
	verbose     = flag.Bool("v", false, "print the top holders of each heap")
)

// report prints figures beside their bounds.
type report struct{ *scorecard.Card }

func main() {
	flag.Parse()
	log.SetFlags(0)
	if *objectCount < 1000 || *connections < 1 {
		log.Fatal("-objects must be 1000 or more, and -connections positive")
	}
	r := &report{scorecard.New()}
	if err := errors.Join(r.naming("go/types", checkPackage), r.naming("net/http", holdRequests), r.cost(), r.Flush()); err != nil {
		log.Fatal(err)
	}
	if r.Missed {
		os.Exit(1)
	}
}

func show(result *heapgraph.Result) error {
	if !*verbose {
		return nil
	}
	return output.Dump(dump.Table(os.Stdout, dump.GroupBy(stackcollect.ByHolder), dump.Limit(15)), result.Index)
}

// naming analyzes a heap twice. Samples bring types of their own, so the first
// time has no session. The second checks the types of the paths against them.
func (r *report) naming(name string, build func() (release func(), err error)) error {
	config := session.DefaultConfig()
	config.Rate = 1 << 10
	s, err := session.Start(config)
	if err != nil {
		return err
	}
	defer s.Discard()
	release, err := build()
	if err != nil {
		return err
	}
	defer release()
	// Only the figures may outlive the first result, or the second would hold it.
	named, live, err := func() (named, live int64, err error) {
		result, err := self.Holders(context.Background(), nil, nil)
		if err != nil {
			return 0, 0, err
		}
		return result.Named, result.Index.Total.LiveBytes(), show(result)
	}()
	if err != nil {
		return err
	}
	r.Row(name+": bytes on a fully named path", fmt.Sprintf("%s of %s", display.Percent(named, live), display.Bytes(live)), "95%", named >= live/100*95)
	sampled, err := self.Holders(context.Background(), s, nil)
	if err == nil {
		r.Row(name+": samples whose type is not their path's",
			fmt.Sprintf("%d of %d", sampled.Contradicted, sampled.Compared), "0", sampled.Contradicted == 0)
	}
	return err
}

// cost takes the medians of a few rounds.
func (r *report) cost() error {
	const rounds = 5
	orders.Build(*objectCount)
	var collections, analyses [rounds]time.Duration
	var before, after runtime.MemStats
	var result *heapgraph.Result
	for i := range rounds {
		start := time.Now()
		runtime.GC()
		collections[i] = time.Since(start)
		runtime.ReadMemStats(&before)
		start = time.Now()
		var err error
		if result, err = self.Holders(context.Background(), nil, nil); err != nil {
			return err
		}
		analyses[i] = time.Since(start)
		runtime.ReadMemStats(&after)
	}
	slices.Sort(collections[:])
	slices.Sort(analyses[:])
	took := analyses[rounds/2]
	ratio := float64(took) / float64(collections[rounds/2])
	r.Row("request to answer, against one collection", fmt.Sprintf("%.1f× (%v)", ratio, took.Round(time.Millisecond)), "5×", ratio <= 5)
	perObject := (after.TotalAlloc - before.TotalAlloc + uint64(result.Mapped)) / uint64(result.Objects)
	r.Row("all that the analysis allocates", fmt.Sprintf("%d B an object", perObject), "28 B", perObject <= 28)
	reached := 100 * float64(result.Index.Total.LiveBytes()) / float64(result.Walk.LiveBytes)
	r.Row("reachable bytes, of the runtime's live heap",
		fmt.Sprintf("%.3f%% of %s", reached, display.Bytes(int64(result.Walk.LiveBytes))), "±1%", math.Abs(reached-100) <= 1)
	return show(result)
}
