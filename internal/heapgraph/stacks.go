package heapgraph

import (
	"math/bits"
	"slices"

	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/stackcollect"
)

// addStack counts the smallest stack that a goroutine's frames fit in. calls are
// where it waits and its go statement. Between them goes the call that takes the
// most of a stack that has grown, by one large frame or by recursion.
func (all *goroutines) addStack(g *objects.Goroutine, calls []stackcollect.Frame) {
	const smallest, guard, grown = 2 << 10, 928, 16 << 10
	used := uint64(guard)
	for i := range g.Frames {
		used += g.Frames[i].Size
	}
	size := max(int64(1)<<bits.Len64(min(used, 1<<40)-1), smallest)
	if size >= grown {
		if c := all.largestCall(g); len(c.calls) > 0 {
			calls = slices.Insert(calls, 1, c.calls[len(c.calls)-1])
		}
	}
	var stack []uint32
	for _, f := range calls {
		stack = append(stack, all.stacks.Frame(index.Frame(f)))
	}
	row := all.stacks.Row(stack, index.Attributes{Type: index.GoroutineStack, OffHeap: true}, size)
	all.stacks.Add(row, index.Sum{Stats: index.Stats{Allocs: 1, AllocBytes: size}})
}

func (all *goroutines) largestCall(g *objects.Goroutine) (largest *code) {
	bytes := map[*code]uint64{}
	for i := range g.Frames {
		c := all.codeOf(&g.Frames[i])
		if bytes[c] += g.Frames[i].Size; bytes[c] >= bytes[largest] {
			largest = c
		}
	}
	return largest
}
