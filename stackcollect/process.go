package stackcollect

import "github.com/allocprof/allocprof/internal/index"

// Account divides a process's memory at one moment, in bytes. The parts from Live
// to Outside, less NotResident, add up to RSS.
type Account struct {
	// RSS is the resident set size. It is 0 where it cannot be read, which is
	// everywhere but on Linux, and then so are Files, Outside and NotResident.
	RSS int64

	Live     int64 // heap objects that the last GC found reachable
	Recent   int64 // other heap objects: garbage, or allocated since
	Unused   int64 // room for objects in spans that are in use
	Free     int64 // free heap that is not yet returned to the system
	Stacks   int64 // goroutines' stacks
	Runtime  int64 // the runtime's own tables
	Profiler int64 // the tables of this profiler and of the runtime's
	Files    int64 // resident pages of the binary, mapped files and shared memory
	Outside  int64 // the rest: C's malloc, mmap, and C threads' stacks

	// NotResident is how much of Go's parts was never written, or is swapped out.
	NotResident int64
	// Goroutines is their number.
	Goroutines int64

	// The live and recent bytes in the window's entries, before any Top or Filter:
	// of the heap, of goroutines' stacks, and of memory outside Go.
	ListedHeap, ListedStacks, ListedOutside int64
}

// Process is the account of the whole process at both ends of a window. Top and
// Filter keep it. Merge keeps it only for profiles of one process. In a Diff,
// Start is the base's End.
type Process struct {
	// ID is the same in all profiles of one run of a program. It is no pid.
	ID int64
	// End is zero if the profile has no account, as in other tools' files.
	Start, End Account
	// CgroupLimit is the lowest memory limit of the process's control groups, and
	// GoLimit is GOMEMLIMIT. Each is 0 if there is none.
	CgroupLimit, GoLimit int64
	// Sanitized says that Outside includes a race detector's or sanitizer's memory.
	Sanitized bool
}

func indexProcess(p *Process) index.Process {
	return index.Process{ID: p.ID, Start: index.Account(p.Start), End: index.Account(p.End), CgroupLimit: p.CgroupLimit, GoLimit: p.GoLimit, Sanitized: p.Sanitized}
}

func processOf(p *index.Process) Process {
	return Process{p.ID, Account(p.Start), Account(p.End), p.CgroupLimit, p.GoLimit, p.Sanitized}
}
