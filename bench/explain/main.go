// Command explain times what "allocprof explain" does once it has the profile and
// the graph, beside grouping the same two by line and by holder.
package main

import (
	"flag"
	"fmt"
	"time"

	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/index"
)

const depth, size = 30, 64 << 10

// evidence has a full timeline, in which a hundredth of the stacks grow.
func evidence(stacks int) *explain.Evidence {
	heap, held := index.NewBuilder(0), index.NewBuilder(0)
	add := func(b *index.Builder, n int, holder *index.Holder) index.RowID {
		var stack []uint32
		for level := range depth {
			name := fmt.Sprint("main.f", level, "_", n>>(level/2)%512)
			stack = append(stack, b.Frame(index.Frame{Function: name, File: "main.go", Line: 1 + level}))
		}
		row := b.Row(stack, index.Attributes{Type: fmt.Sprint("main.T", n%200), Holder: holder}, size)
		b.Add(row, index.Sum{Stats: index.Stats{Allocs: table.TimelineMoments, AllocBytes: table.TimelineMoments * size}})
		return row
	}
	var rows []index.RowID
	for n := range stacks {
		rows = append(rows, add(heap, n, nil))
		add(held, n, held.Holder(held.Holder(nil, index.Step{Text: fmt.Sprint("main.v", n%5000)}), index.Step{Text: "[key]"}))
	}
	var timeline index.TimelineBuilder
	for moment := int64(1); moment <= table.TimelineMoments; moment++ {
		timeline.Begin(index.Moment{Elapsed: time.Duration(moment) * time.Minute, Collection: moment}, 0)
		for n, row := range rows[:min(stacks, table.MomentSites)] {
			objects := int64(table.TimelineMoments)
			if n%100 == 0 {
				objects = 4 * moment
			}
			timeline.Add(row, objects*size, 0)
		}
	}
	timeline.Finish(heap.Index())
	// An older graph is the slow case: every entry is looked up in it.
	return &explain.Evidence{Heap: heap.Index(), Held: held.Index(), HeldIsOlder: true}
}

func main() {
	stacks := flag.Int("stacks", 100_000, "in the profile, and in the graph")
	flag.Parse()
	e, start := evidence(*stacks), time.Now()
	e.Heap.Group(index.ByLine, index.Ranking{Limit: 20})
	e.Held.Group(index.ByHolder, index.Ranking{Limit: 20})
	grouping := time.Since(start)
	start = time.Now()
	verdict := explain.Find(e, explain.DefaultSuspects).Verdict
	took := time.Since(start)
	fmt.Printf("%d stacks: explain takes %v, %.1f times as long as grouping. %s\n", *stacks, took.Round(time.Millisecond), float64(took)/float64(grouping), verdict)
}
