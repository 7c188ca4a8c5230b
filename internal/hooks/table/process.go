package table

// Like layout.go, this file is also compiled into the hooked runtime.

// Reading is what the runtime and the system say at one moment, in bytes.
type Reading struct {
	// Anonymous and Files are resident memory, or 0 if it cannot be read.
	Anonymous, Files int64
	// HeapResident is how much of the heap's address space is resident, or 0 if unknown.
	HeapResident int64

	Marked                        int64 // by the last collection
	Objects, Unused, Free, Stacks int64 // these make up the heap
	Runtime, Profiler             int64
	Goroutines                    int64
}

// Heap returns the bytes that the runtime has mapped for objects and stacks.
func (r *Reading) Heap() int64 { return r.Objects + r.Unused + r.Free + r.Stacks }

// AddRecording moves the resident pages of a recording from the files to the profiler.
func (r *Reading) AddRecording(resident int64) {
	resident = min(resident, r.Files)
	r.Files -= resident
	r.Anonymous += resident
	r.Profiler += resident
}

// OwnWork is an analysis that the library is running inside the process. The
// runtime cannot tell its objects from the program's, and does not see its mappings.
type OwnWork struct {
	Before   Reading
	Reserved int64 // the most that it takes; 0 if there is no work
	// Kept is what waits between two pieces of work, in mappings of its own.
	Kept int64
}

// Charge moves to the profiler what the process has gained since the work began,
// as far as the work can have taken that.
func (w *OwnWork) Charge(r *Reading) {
	r.Profiler += w.Kept
	if w.Reserved == 0 {
		return
	}
	before := &w.Before
	mapped := gainUpTo(r.beyondGo(), before.beyondGo(), w.Reserved)
	inHeap := gainUpTo(r.Heap()-r.Stacks, before.Heap()-before.Stacks, w.Reserved-mapped)
	objects := gainUpTo(r.Objects, before.Objects, inHeap)
	unused := gainUpTo(r.Unused, before.Unused, inHeap-objects)
	r.Marked -= gainUpTo(r.Marked, before.Marked, w.Reserved)
	r.Objects -= objects
	r.Unused -= unused
	r.Free -= inHeap - objects - unused
	if r.HeapResident > 0 {
		r.HeapResident = max(r.HeapResident-inHeap, 1)
	}
	r.Profiler += inHeap + mapped
}

// beyondGo returns the resident bytes that are neither the heap nor known tables.
func (r *Reading) beyondGo() int64 {
	if r.Anonymous == 0 {
		return 0
	}
	heap := r.HeapResident
	if heap == 0 {
		heap = r.Heap()
	}
	return r.Anonymous - heap - r.Runtime - r.Profiler
}

func gainUpTo(now, before, most int64) int64 { return min(max(now-before, 0), most) }

// AccountVersion changes with anything in AccountHooks.
const AccountVersion = 1

// AccountHooks is the runtime's side of the link with package account.
type AccountHooks struct {
	Version uint32 // stays first in every version

	// SetWork tells a recording's ticks what to charge to the profiler.
	SetWork func(OwnWork)
	// Recording returns the recording's resident pages as of the last tick, and the
	// bytes outside it that follow objects to their end.
	Recording func() (resident, overhead int64)
}

// Tick is the process at one moment.
type Tick struct {
	Time                 int64
	Reading              Reading
	CgroupLimit, GoLimit int64
	Sanitized            uint64

	// These are set only in a recording that has a SectionSurvey.
	GOGC, RecentGCs       int64
	GCShare               float64
	Threads               int64
	UsesCgo               uint64
	CgroupRest, FileCache int64
	GCs, ForcedGCs        uint32 // 0 from a release that did not count them

	_ [9]uint64 // for later fields
}

// Ticks is the content of SectionAccount. The runtime fills one tick while the
// other stands, so a kill leaves a whole one.
type Ticks struct {
	Count uint64 // Last[Count%2] is the latest, unless this is 0
	Last  [2]Tick
}

// Pins is the content of SectionPins: the room that each site's sampled survivors
// kept unused, in spans that were under half full. A span's room is shared out
// among all its survivors. Collection n has the half n%2, so that a sweep under
// way leaves the last one's figures alone. Each half is a hash table of words with
// a site above PinBits bits of bytes. A site that finds no room is left out, and
// those with the most spans are the likeliest to come early.
type Pins [2][PinSlots]uint64

// The sizes of [Pins].
const (
	PinSlots = 4096
	PinBits  = 44
)

// GoroutineRecord describes a goroutine at the moment when it was suspended.
type GoroutineRecord struct {
	Context     Context
	StackBytes  uintptr
	GoStatement uintptr // a return address, or 0 for the main goroutine
	Frames      int     // 0 if there is no goroutine to report
	Stack       [FrameLimit]uintptr
}

// A probe reads the entries of so many pages from /proc/self/pagemap. A count of
// the heap's pages takes about MaxProbes of them at the most.
const (
	ProbePages = 256
	MaxProbes  = 1024
)

// PageCount counts pages that are in memory.
type PageCount struct{ Present, Exclusive int64 }

// Add counts the pages from first to limit, which are among total pages that are
// to be counted. If that is too many, it estimates from a probe in each stretch.
// It reports false if a probe fails, which probe says by returning nil.
func (c *PageCount) Add(first, limit, total int64, probe func(page, pages int64) []uint64) bool {
	const presentBit, exclusiveBit = 63, 56
	stretch := max((total+MaxProbes-1)/MaxProbes, ProbePages)
	for at := first; at < limit; at += stretch {
		pages := min(stretch, limit-at)
		probed := min(pages, ProbePages)
		// A fixed place in the stretch could fall in step with objects of one size.
		entries := probe(at+int64(uint64(at)*0x9e3779b97f4a7c15>>33%uint64(pages-probed+1)), probed)
		if entries == nil {
			return false
		}
		var present, exclusive uint64
		for _, entry := range entries {
			present += entry >> presentBit
			exclusive += entry >> presentBit & (entry >> exclusiveBit)
		}
		c.Present += int64(present) * pages / probed
		c.Exclusive += int64(exclusive) * pages / probed
	}
	return true
}

// Resident returns the bytes that count toward a process's anonymous RSS. A page
// that was only ever read is present but not exclusive, and does not count. After
// a fork the same bits mean a page that does.
func (c *PageCount) Resident(pageBytes, anonymous int64) int64 {
	if c.Present*pageBytes > anonymous {
		return c.Exclusive * pageBytes
	}
	return c.Present * pageBytes
}
