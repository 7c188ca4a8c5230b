package index

import "slices"

// Account divides a process's memory at one moment. stackcollect.Account
// documents each figure.
type Account struct {
	RSS int64

	Live, Recent, Unused, Free, Stacks, Runtime, Profiler, Files, Outside int64

	NotResident int64
	Goroutines  int64

	ListedHeap, ListedStacks, ListedOutside int64
}

// Process is the account at both ends of a window. Its zero value is none.
type Process struct {
	ID                   int64
	Start, End           Account
	CgroupLimit, GoLimit int64
	Sanitized            bool
}

// Known reports whether there is an account.
func (p *Process) Known() bool { return p.End != Account{} }

// Limit returns the lower of the limits and its name, or 0 if there is none.
func (p *Process) Limit() (bytes int64, name string) {
	if p.CgroupLimit > 0 && (p.GoLimit <= 0 || p.CgroupLimit < p.GoLimit) {
		return p.CgroupLimit, "cgroup limit"
	}
	return max(p.GoLimit, 0), "GOMEMLIMIT"
}

// Part is one of the parts that an account adds up.
type Part int

// The parts. Those up to PartStacks share the address space of the Go heap.
const (
	PartLive Part = iota
	PartRecent
	PartUnused
	PartFree
	PartStacks
	PartRuntime
	PartProfiler
	PartFiles
	PartOutside
	PartCount
)

// String returns the part's name for people.
func (p Part) String() string {
	return [...]string{
		"live heap", "recent or garbage", "unused in spans", "free but not returned", "goroutine stacks",
		"runtime", "profiler", "files", "outside Go",
	}[p]
}

// Parts returns the bytes of each [Part].
func (a *Account) Parts() [PartCount]int64 {
	return [...]int64{a.Live, a.Recent, a.Unused, a.Free, a.Stacks, a.Runtime, a.Profiler, a.Files, a.Outside}
}

// Size returns the sum of the parts less what is not resident: RSS if that is
// known, and otherwise what Go has mapped.
func (a *Account) Size() int64 {
	size := -a.NotResident
	for _, bytes := range a.Parts() {
		size += bytes
	}
	return size
}

// ShownParts returns the parts that are, or changed by, a hundredth of the
// process or more, largest first.
func (p *Process) ShownParts() (shown []Part) {
	start, end := p.Start.Parts(), p.End.Parts()
	for part := range PartCount {
		if max(end[part], start[part]-end[part]) > p.End.Size()/100 {
			at := slices.IndexFunc(shown, func(other Part) bool { return end[other] < end[part] })
			shown = append(shown, part)
			if at >= 0 {
				copy(shown[at+1:], shown[at:])
				shown[at] = part
			}
		}
	}
	return shown
}

// Figure is a number under the name that it has in files.
type Figure struct {
	Name  string
	Value *int64
}

// Figures returns every field of a. The names are in users' files.
func (a *Account) Figures() []Figure {
	return []Figure{
		{"rss", &a.RSS}, {"live", &a.Live}, {"recent", &a.Recent}, {"unused", &a.Unused}, {"free", &a.Free},
		{"stacks", &a.Stacks}, {"runtime", &a.Runtime}, {"profiler", &a.Profiler}, {"files", &a.Files},
		{"outside", &a.Outside}, {"not_resident", &a.NotResident}, {"goroutines", &a.Goroutines},
		{"listed_heap", &a.ListedHeap}, {"listed_stacks", &a.ListedStacks}, {"listed_outside", &a.ListedOutside},
	}
}

// GoroutineStack is the type of the entries that stand for goroutines' stacks.
const GoroutineStack = "goroutine stack"

// SetProcess gives a whole window its account, and notes in it how much the
// entries hold. A filter changes the totals, but not what the profiler saw.
func (x *Index) SetProcess(p Process) {
	p.End.ListedHeap += x.Total.LiveBytes() + x.Total.RecentBytes
	for i := range x.entries {
		if e := &x.entries[i]; e.OffHeap {
			stats, listed := x.Stats(e), &p.End.ListedOutside
			if e.Type == GoroutineStack {
				listed = &p.End.ListedStacks
			}
			*listed += stats.LiveBytes() + stats.RecentBytes
			p.End.ListedHeap -= stats.LiveBytes() + stats.RecentBytes
		}
	}
	x.Process = p
}

// combineProcess takes in the account of one more profile of a merge or a diff,
// before f's window is widened by it. Windows of one process join. Different
// processes have no one account, though a diff compares their ends.
func (f *Facts) combineProcess(other *Facts, sign int64, isFirst bool) {
	p, q := &f.Process, &other.Process
	switch {
	case isFirst && sign > 0:
		*p = *q
	case !p.Known() || !q.Known() || sign < 0 && (f.IsDiff || other.IsDiff) || sign > 0 && p.ID != q.ID:
		*p = Process{}
	case sign < 0:
		if p.Start = q.End; p.ID != q.ID {
			p.ID = 0
		}
	default:
		start := p.Start
		if other.Start.Before(f.Start) {
			start = q.Start
		}
		if other.Start.Add(other.Duration).After(f.Start.Add(f.Duration)) {
			*p = *q
		}
		p.Start = start
	}
}
