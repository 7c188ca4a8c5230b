package plain

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A P that is this slow to take a goroutine is busy, and so all but sure to
// allocate by itself.
const maxPrimingWait = 100 * time.Millisecond

var absorbed atomic.Pointer[[4]uintptr]

// absorbForcedSample allocates. After a change of rate each P samples its next
// allocation whatever its size, and scaled up that would be a whole interval
// of bytes that nobody allocated. On the profiler's stack it is left out.
func absorbForcedSample() { absorbed.Store(new([4]uintptr)) }

// primeProcessors runs absorbForcedSample on every P. Its goroutines yield at
// each step, so they hold up no others.
func primeProcessors() {
	processors := runtime.GOMAXPROCS(0)
	deadline := time.Now().Add(maxPrimingWait)
	var visits processorSet
	var workers sync.WaitGroup
	for range processors {
		workers.Go(func() {
			for int(visits.size.Load()) < processors && time.Now().Before(deadline) {
				absorbForcedSample()
				visits.addCurrent()
				runtime.Gosched()
			}
		})
	}
	workers.Wait()
}

// processorSet counts distinct Ps. A sync.Pool has a slot for each P that no
// other can see. Under the race detector it loses one Put in four, hence many.
type processorSet struct {
	size  atomic.Int32
	marks [16]sync.Pool
}

func (s *processorSet) addCurrent() {
	known := false
	for i := range s.marks {
		known = s.marks[i].Get() != nil || known
		s.marks[i].Put(s)
	}
	if !known {
		s.size.Add(1)
	}
}
