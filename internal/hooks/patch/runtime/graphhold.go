//go:build ignore

package runtime

import "internal/runtime/atomic"

// allocprofHold keeps the collector from starting during a walk.
//
// Taking the collector's semaphores would do that too, but then every goroutine
// that allocates past the trigger would wait for the walk. Instead no trigger
// fires, and the heap grows. If it grows to the ceiling, the goroutine that
// notices breaks the hold and starts the collection, and the walk fails. That
// does not depend on the walker, which may be stuck on its disk.
var allocprofHold allocprofCollectorHold

type allocprofCollectorHold struct {
	lock     mutex
	on       atomic.Bool // cleared under lock, so never during a step
	breaking atomic.Bool // keeps the walker from taking the lock again first

	// A call of GC is waiting for this cycle. They are set only while the hold is on.
	forced      bool
	forcedCycle uint32

	ceiling atomic.Uint64        // of gcController.heapLive
	reason  allocprofWalkProblem // which limit set it
}

// allocprofPostpones runs first in every test of a trigger.
func allocprofPostpones(t gcTrigger) bool {
	return allocprofHold.on.Load() && allocprofHold.postpones(t)
}

func (h *allocprofCollectorHold) postpones(t gcTrigger) (postponed bool) {
	switch t.kind {
	case gcTriggerTime:
		return true
	case gcTriggerCycle:
		// GC goes on to wait for the cycle, which startOverdue will start.
		lock(&h.lock)
		if postponed = h.on.Load(); postponed && int32(t.n-work.cycles.Load()) > 0 {
			h.forced, h.forcedCycle = true, t.n
		}
		unlock(&h.lock)
		return postponed
	}
	heap := gcController.heapLive.Load()
	if heap < h.ceiling.Load() || gcphase != _GCoff {
		return true
	}
	if trigger, _ := gcController.trigger(); heap < trigger {
		return true
	}
	h.breaking.Store(true)
	lock(&h.lock)
	// Meanwhile, that walk may have ended and the next begun.
	postponed = h.on.Load() && !h.breaking.Load()
	h.on.Store(postponed)
	unlock(&h.lock)
	return postponed
}

// begin takes the hold, given the memory that the system has left. A collection
// may still be under way when it returns, but no other will start.
func (h *allocprofCollectorHold) begin(systemRoom uint64) {
	// Free pages that are still resident can be used again at no cost.
	free := gcController.heapFree.load()
	growth, reason := (systemRoom+free)/2, allocprofWalkNearSystemLimit
	// A leak takes a program past its soft limit, and that is when a graph is
	// wanted most. So there is always a little room under that one.
	limit, ready := uint64(gcController.memoryLimit.Load()), gcController.mappedReady.Load()
	used := ready - min(free, ready)
	if room := max(limit-min(used, limit), limit/32); room < growth {
		growth, reason = room, allocprofWalkNearGoLimit
	}
	h.ceiling.Store(gcController.heapLive.Load() + growth)

	// gcStart tests its trigger for the last time under this semaphore.
	semacquire(&work.startSema)
	lock(&h.lock)
	h.reason = reason
	h.breaking.Store(false)
	h.on.Store(true)
	unlock(&h.lock)
	semrelease(&work.startSema)
}

// enter takes the lock if the hold is unbroken.
func (h *allocprofCollectorHold) enter() bool {
	if h.breaking.Load() {
		return false
	}
	lock(&h.lock)
	if h.on.Load() {
		return true
	}
	unlock(&h.lock)
	return false
}

// end gives up the hold. startOverdue must follow.
//
//go:nowritebarrierrec
func (h *allocprofCollectorHold) end() {
	lock(&h.lock)
	if h.on.Load() {
		h.restoreRunway()
	}
	h.on.Store(false)
	unlock(&h.lock)
}

// startOverdue starts the collection that was postponed, if nobody has yet. So
// one walk after another cannot starve the collector.
func (h *allocprofCollectorHold) startOverdue() {
	t := gcTrigger{kind: gcTriggerHeap}
	if h.forced {
		t, h.forced = gcTrigger{kind: gcTriggerCycle, n: h.forcedCycle}, false
	}
	if t.test() {
		gcStart(t)
	}
}

// restoreRunway raises this cycle's heap goal by as much as the cycle is late.
// A collection that starts at its goal makes every allocation wait until it has
// marked the whole heap.
func (h *allocprofCollectorHold) restoreRunway() {
	trigger, _ := gcController.trigger()
	heap, goal, ceiling := gcController.heapLive.Load(), gcController.gcPercentHeapGoal.Load(), h.ceiling.Load()
	if gcphase == _GCoff && heap > trigger && goal < ceiling {
		gcController.gcPercentHeapGoal.CompareAndSwap(goal, min(goal+heap-trigger, ceiling))
	}
}
