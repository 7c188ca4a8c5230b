package index

import (
	"strings"

	"github.com/allocprof/allocprof/internal/display"
)

// PinnedBy is in the note that names the lines to blame for unused room in
// spans, and is followed by those.
const PinnedBy = " unused in spans, the survivors of these lines keep the most in use: "

// worthNoting is more than the runtime, the binary and the profiler take in a
// small process, where no part is news.
const worthNoting = 32 << 20

// processCaveats says where the memory is when it is not in the entries.
func (x *Index) processCaveats() (caveats []string) {
	p := &x.Process
	if !p.Known() {
		return nil
	}
	if part, bytes, finding := x.unlisted(); finding != "" {
		caveats = append(caveats, finding+display.Bytes(bytes)+" is "+p.explain(part))
		if p.End.RSS > 0 && bytes > p.End.RSS {
			caveats[0] += " Not all of that part is resident."
		}
	}
	if absent := p.End.NotResident; absent >= worthNoting && absent > p.End.RSS {
		caveats = append(caveats, "Go holds more than RSS: "+display.Bytes(absent)+" was allocated but never written, or is swapped out. It counts toward GOMEMLIMIT and the next collection, and takes RAM once it is written.")
	}
	return caveats
}

// unlisted finds the largest part, of the growth or else of the whole, where the
// entries have under half. The finding is "" if there is nothing to say.
func (x *Index) unlisted() (part Part, bytes int64, finding string) {
	start, end := &x.Process.Start, &x.Process.End
	if *start != (Account{}) {
		if part, bytes = largestUnlisted(start, end); bytes > 0 {
			return part, bytes, "The entries explain under half of the process's growth of " + display.Bytes(end.Size()-start.Size()) + ": "
		}
	}
	// Most of a test binary is left over from other tests.
	isTest := len(x.Mappings) > 0 && strings.HasSuffix(strings.TrimSuffix(x.Mappings[0].File, ".exe"), ".test")
	if part, bytes = largestUnlisted(new(Account), end); bytes > 0 && !isTest && !x.IsDiff {
		return part, bytes, "The entries explain under half of the process's " + display.Bytes(end.Size()) + ": "
	}
	return 0, 0, ""
}

// largestUnlisted returns 0 bytes if the entries have half of the change from
// start to end, or if no part of it is worth noting.
func largestUnlisted(start, end *Account) (largest Part, bytes int64) {
	change, before := end.Parts(), start.Parts()
	for part := range PartCount {
		change[part] -= before[part]
	}
	// A collection turns recent objects into live ones, which is no growth.
	objects := change[PartLive] + change[PartRecent]
	change[PartLive] = min(change[PartLive], objects)
	change[PartRecent] = min(change[PartRecent], objects)

	heap, stacks, outside := end.ListedHeap-start.ListedHeap, end.ListedStacks-start.ListedStacks, end.ListedOutside-start.ListedOutside
	change[PartRecent] -= max(heap-max(change[PartLive], 0), 0)
	change[PartLive] -= heap
	change[PartStacks] -= stacks
	change[PartOutside] -= outside

	// Which pages are not resident is not known. So much of them as to matter here
	// can only be in the largest of the parts that have any.
	listed, resident := heap+stacks+outside, change
	untouched := &listed
	for part := range PartStacks + 1 {
		if resident[part] > *untouched {
			untouched = &resident[part]
		}
	}
	*untouched -= end.NotResident - start.NotResident

	for part := range PartCount {
		if resident[part] > resident[largest] {
			largest = part
		}
	}
	if growth := end.Size() - start.Size(); growth < worthNoting || listed >= growth/2 || resident[largest] < worthNoting/2 || change[largest] < worthNoting {
		return 0, 0
	}
	return largest, change[largest]
}

// explain says what a part is, and what to do next.
func (p *Process) explain(part Part) string {
	switch part {
	case PartLive:
		return "live heap from before the window, or outside its scope. ALLOCPROF_RECORD (hooked build) and the heap page of allochttp.Handler cover the process from its start."
	case PartRecent:
		return "garbage, or objects that no collection has judged yet. The value alloc_space shows who makes them; a lower GOGC or GOMEMLIMIT collects sooner."
	case PartUnused:
		return "unused room in spans that a few survivors keep in use (fragmentation). Allocate the survivors apart, or copy them; the hooked build (allochook) names their lines."
	case PartFree:
		return "freed heap that Go has not yet returned to the system. The value alloc_space shows who used it; a lower GOGC or GOMEMLIMIT keeps less."
	case PartStacks:
		return "goroutine stacks, of " + display.Count(p.End.Goroutines) + " goroutines in all. A session lists those that begin in its window, and the heap page of allochttp.Handler lists all; in a recording, the entries of type runtime.g have their go statements."
	case PartRuntime:
		return "the runtime's own tables, which grow with the largest that the heap has been. The value alloc_space shows what made it large."
	case PartProfiler:
		return "the profiler's tables. A larger Rate, or a smaller Depth or MaxStacks, takes less. Go's own heap profile counts here too, and never forgets a stack: the hooked build can do without it, by GODEBUG=memprofilerate=0."
	case PartFiles:
		return "mapped files and shared memory. The system can drop files' pages at need; /proc/PID/smaps lists them."
	}
	if p.Sanitized {
		return "outside Go, where this build's race detector or sanitizer keeps its own memory. Measure a build without it."
	}
	return "outside Go: C's malloc, mmap, or C threads' stacks. Import sampler/cmalloc to record malloc, or report an allocator of your own with sampler.RecordAlloc. Neither sees blocks older than the window, or what malloc keeps after a free."
}
