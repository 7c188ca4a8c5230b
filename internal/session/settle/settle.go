// Package settle runs the collections after which live means reachable.
package settle

import (
	"runtime"
	"runtime/metrics"
	"time"
)

const (
	// A sync.Pool lets go of an object in the second collection.
	minCollections = 2
	// Each link in a chain of finalizers takes one more. A finalizer that sets
	// itself again would go on for ever.
	maxCollections = 10
	// A finalizer may block, and must not take the caller with it.
	maxFinalizerWait = 250 * time.Millisecond
)

// Heap collects until pools are empty and finalizers and cleanups have let go
// of what they held.
func Heap() { HeapWith(func() {}) }

// HeapWith is like Heap, and calls between before each collection but the first.
func HeapWith(between func()) {
	deadline := time.Now().Add(maxFinalizerWait)
	// Counting from the last to have run covers the ones waiting in the queue.
	_, accounted := finalizers()
	for n := 1; n <= maxCollections; n++ {
		began := time.Now()
		if n > 1 {
			between()
		}
		runtime.GC()
		deadline = deadline.Add(time.Since(began))
		queued := awaitFinalizers(deadline)
		if n >= minCollections && queued == accounted {
			return
		}
		accounted = queued
	}
}

func awaitFinalizers(deadline time.Time) (queued uint64) {
	queued, run := finalizers()
	for pause := 10 * time.Microsecond; run < queued && time.Now().Before(deadline); pause = min(2*pause, time.Millisecond) {
		time.Sleep(pause)
		_, run = finalizers()
	}
	return queued
}

// finalizers returns how many finalizers and cleanups were ever queued and run.
func finalizers() (queued, run uint64) {
	samples := []metrics.Sample{
		{Name: "/gc/finalizers/queued:finalizers"}, {Name: "/gc/cleanups/queued:cleanups"},
		{Name: "/gc/finalizers/executed:finalizers"}, {Name: "/gc/cleanups/executed:cleanups"},
	}
	metrics.Read(samples)
	var totals [2]uint64
	for i, s := range samples {
		if s.Value.Kind() == metrics.KindUint64 {
			totals[i/2] += s.Value.Uint64()
		}
	}
	return totals[0], totals[1]
}
