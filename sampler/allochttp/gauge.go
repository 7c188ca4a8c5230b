package allochttp

import (
	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/account/memlimit"
)

// Gauge is the figure that [DumpOnGrowth] compares with its threshold.
type Gauge int

const (
	// LiveHeap is what the last collection found reachable.
	LiveHeap Gauge = iota
	// RSS is the process's resident memory, which includes goroutine stacks, garbage
	// and C's memory. It needs Linux.
	RSS
	// CgroupUsage is the working set of the control group with the lowest limit:
	// the memory of all its processes, less inactive file cache. It needs Linux.
	CgroupUsage
)

var gaugeNames = [...]string{"the live heap", "RSS", "the cgroup's usage"}

// read returns 0 if the figure cannot be read.
func (g Gauge) read() heapState {
	state := readHeap()
	switch g {
	case RSS:
		state.size = account.RSS()
	case CgroupUsage:
		state.size = memlimit.Find().Usage()
	}
	return state
}
