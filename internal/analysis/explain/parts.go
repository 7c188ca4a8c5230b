package explain

import (
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/analysis/growth"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// leastInPart is more than any part but the heap takes in a small process.
const leastInPart = 24 << 20

// addParts makes a pile of what each part of the process has beyond its entries.
func (in *inquiry) addParts(listedStacks int64) {
	if !in.process.Known() || in.Filtered {
		return
	}
	end := &in.process.End
	parts := end.Parts()
	parts[index.PartStacks] -= listedStacks
	parts[index.PartOutside] -= end.ListedOutside
	if in.Ended {
		// The entries are current to the end, and the account is not.
		parts[index.PartRecent] = max(parts[index.PartRecent], in.Heap.Total.RecentBytes)
	}
	if in.Held != nil && !in.HeldIsOlder {
		// The graph has judged what is recent.
		parts[index.PartRecent] -= max(in.Held.Total.LiveBytes()-end.Live, 0)
	}
	if parts[index.PartLive] -= end.ListedHeap; in.Held != nil || parts[index.PartLive] < end.Live/2 {
		parts[index.PartLive] = 0
	}
	for part, bytes := range parts {
		if bytes > 0 {
			in.pileOfPart(index.Part(part)).rest = bytes
		}
	}
}

func partNamed(name string) (index.Part, bool) {
	for part := range index.PartCount {
		if growth.PartName(part) == name {
			return part, true
		}
	}
	return 0, false
}

// isNews is false for a part of the size that it has in any healthy process.
func (in *inquiry) isNews(p *pile) bool {
	part, isPart := partNamed(p.part)
	end := &in.process.End
	switch {
	case !isPart: // the records of goroutines that have ended stay for ever
		return len(p.held) == 0 || len(p.stacks) > 0 || !isRecycled(p.held[0]) || p.bytes() >= leastInPart
	case part == index.PartRecent || part == index.PartFree:
		// At the default GOGC, these come to as much as is live. Less may be what killed.
		return p.rest >= leastInPart && p.rest > end.Live/2*3 || part == index.PartRecent && in.Ended && p.rest >= max(leastInPart, end.Size()/4)
	}
	return p.rest >= max(leastInPart, end.Size()/10)
}

// describePart returns what a part is, and what is known of its cause.
func (in *inquiry) describePart(name string) (what string, details []Detail) {
	add := func(label, text string) { details = append(details, Detail{Label: label, Text: text}) }
	part, isPart := partNamed(name)
	switch {
	case name == growth.SmallStacks:
		add(labelNext, "'allocprof top -by line -base OLD NEW' compares two whole profiles.")
		return "in stacks too small for the timeline to follow", details
	case !isPart || part == index.PartLive:
		add(labelNext, "A recording (ALLOCPROF_RECORD) and the handler cover the process from its start.")
		return "of live heap that is older than this profile's window, or outside its scope", details
	case part == index.PartRecent:
		details = in.linesBy(index.RecentSpace, func(s index.Sum) int64 { return s.RecentBytes })
		add(labelHint, "It is garbage, or a burst that will stay. A lower GOGC or GOMEMLIMIT collects sooner.")
		return "allocated since the last GC", details
	case part == index.PartFree:
		details = in.linesBy(index.PeakSpace, func(s index.Sum) int64 { return s.Peak.Bytes - s.LiveBytes() })
		add(labelHint, "It is left from a spike. Go gives it back within minutes, and at once near GOMEMLIMIT.")
		return "of freed heap that Go has not yet returned to the system", details
	case part == index.PartUnused:
		if at := slices.IndexFunc(in.Heap.Notes, isFragmentation); at >= 0 {
			_, lines, _ := strings.Cut(in.Heap.Notes[at], index.PinnedBy)
			add("pinned", strings.TrimSuffix(lines, "."))
		} else {
			add(labelNext, "A recording, or a session on the hooked build, names the lines of the survivors.")
		}
		add(labelHint, "A few survivors keep each span in use. Copy them to new objects, or allocate them apart.")
		return "of unused room in spans (fragmentation)", details
	case part == index.PartStacks:
		return "of goroutine stacks, with " + display.Count(in.process.End.Goroutines) + " goroutines in all", in.goStatements()
	case part == index.PartRuntime:
		add(labelHint, "They follow the largest size that the heap has had.")
		return "of the runtime's own tables", details
	case part == index.PartProfiler:
		add(labelHint, "Sample less often, or keep fewer frames. Go's own heap profile counts here too.")
		return "of the profiler's tables", details
	case part == index.PartFiles:
		add(labelNext, "/proc/PID/smaps lists them. The system can drop a file's pages at need.")
		return "of mapped files and shared memory", details
	case in.process.Sanitized:
		add(labelNext, "Measure a build without the race detector or sanitizer, which keeps its memory there.")
	case in.process.End.ListedOutside > 0:
		add(labelHint, "It is not in a live block of malloc's: mmap, C threads' stacks, or what malloc keeps after a free.")
	default:
		add(labelNext, "It is C's malloc, or mmap. Import sampler/cmalloc and record: that names malloc's callers.")
	}
	return "outside Go", details
}

func isFragmentation(note string) bool { return strings.Contains(note, index.PinnedBy) }

// linesBy names the lines that have the most of a figure, and links them to a value.
func (in *inquiry) linesBy(v index.Value, figure func(index.Sum) int64) []Detail {
	var shares []share
	for _, e := range in.Heap.Entries() {
		if bytes := figure(in.Heap.Sum(e)); bytes > 0 && !e.OffHeap {
			shares = append(shares, share{in.heap, e, bytes})
		}
	}
	if sum(shares) < leastInPart/2 {
		return nil
	}
	details := madeAt(labelMadeAt, shares)
	for i := range details {
		details[i].View.Value = v.String()
	}
	return details
}

// goStatements goes by the runtime's record of each goroutine, which is in the heap.
// That is reused, and keeps the stack of the first go statement that needed it.
func (in *inquiry) goStatements() []Detail {
	var records []share
	for _, e := range in.Heap.Entries() {
		if stats := in.Heap.Stats(e); e.Type == goroutineRecord && stats.AllocBytes > stats.FreeBytes {
			records = append(records, share{in.heap, e, stats.AllocBytes - stats.FreeBytes})
		}
	}
	details := madeAt(labelStartedAt, records)
	for i := range details {
		details[i].Text = "probably " + details[i].Text
	}
	return details
}

const goroutineRecord = "runtime.g"
