//go:build ignore

package runtime

import "internal/runtime/atomic"

// allocprofFollower is the goroutine that loads the graph while it is written.
type allocprofFollower struct {
	mustWait  atomic.Bool // until the stacks are written
	id        atomic.Uint64
	allocated atomic.Uint64 // bytes, which are not the program's
}

func (f *allocprofFollower) start(follow func(allocprofWalkFollower)) {
	f.id.Store(0)
	f.allocated.Store(0)
	if follow != nil {
		f.mustWait.Store(true)
		go f.run(follow)
	}
}

func (f *allocprofFollower) run(follow func(allocprofWalkFollower)) {
	for f.mustWait.Load() {
		allocprofNap()
	}
	f.id.Store(getg().goid)
	m := &firstmoduledata
	follow(allocprofWalkFollower{uint64(m.text), uint64(m.etext), uint64(m.types), uint64(m.etypes), allocprofNap})
}

func allocprofNap() {
	allocprofWithoutProcessor(func() { usleep(10 * allocprofPollMicroseconds) })
}

// countAllocation is told of each that is made during a walk.
func (f *allocprofFollower) countAllocation(bytes uintptr) {
	if gp := getg().m.curg; gp != nil && gp.goid == f.id.Load() {
		f.allocated.Add(int64(bytes))
	}
}
