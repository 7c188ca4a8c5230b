package self

import (
	"context"
	"runtime/metrics"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/heapgraph"
)

// checkRoom spares the program a walk for a graph that cannot fit, however few its pointers.
func checkRoom(ctx context.Context) error {
	need, err := programBytes()
	if err != nil {
		return err
	}
	return account.Require(ctx, need+heapgraph.LeastBytes(metric("/gc/heap/objects:objects")))
}

// programBytes counts garbage only up to where the GC would collect it.
func programBytes() (int64, error) {
	b, err := heapgraph.SelfBytes()
	kept := b.Kept - b.Tables // those are mapped, and the process has their pages already
	untilGC := max(metric("/gc/heap/goal:bytes")-heapBytes(), 0)
	return kept + min(b.Garbage, untilGC+kept), err
}

func heapBytes() int64 { return metric("/memory/classes/heap/objects:bytes") }

// metric reads a runtime metric. It caps the value that means no limit, so that sums cannot overflow.
func metric(name string) int64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return int64(min(sample[0].Value.Uint64(), 1<<56))
}
