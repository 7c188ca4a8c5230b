package table

// This file is compiled twice: here, and into the hooked runtime with
// "allocprof" before each of its top-level names. So it imports nothing.

// Version changes with anything in this file. Recordings outlive releases, so
// the reader must go on opening every earlier layout.
const Version = 1

// Magic opens every table, and so every recording.
const Magic = "ALLOCREC"

// A table is one block of little-endian memory, with offsets and no pointers:
//
//	Header, padded to HeaderBytes
//	MaxChunks × uint32   the first site of each chunk
//	MaxChunks × Chunk
//	MaxSites × Site
//	MaxBlob bytes        stacks and texts
//
// Everything is appended, and complete before the header's count includes it.
// Counters only grow. So a reader needs no lock, and a kill at any instruction
// leaves a valid table.
const (
	HeaderBytes = 4096
	SiteBytes   = 128
	ChunkCells  = 128
	ChunkBytes  = ChunkCells * 32
)

// Limits of every table.
const (
	SiteLimit  = 1 << 20
	FrameLimit = 160  // return addresses in a site, the runtime's own among them
	TextLimit  = 1024 // distinct tags, and distinct sets of labels
	TextBytes  = 4096 // in one of those
	// OverflowSites are kept for the sizes of the objects that find no room
	// for their stack: one for every size up to about 64 MiB.
	OverflowSites = 8192
	// OpenLimit is how many windows may be open at once.
	OpenLimit = 64
	// SplitTinyRate is the highest rate at which every tiny object gets a
	// block of its own, so that it can be counted.
	SplitTinyRate = 32 << 10
)

// Header describes a table.
type Header struct {
	Magic   [8]byte
	Version uint32
	Depth   uint32
	Rate    uint64
	Start   int64 // Unix nanoseconds, like every time here

	MaxSites, MaxChunks, MaxBlob uint32 // MaxChunks is even
	Sites, Chunks, Blob          uint32 // how much of each is in use

	// Cycle is the collection being swept, or the last one; CycleBytes is what
	// its sweep has found live so far. The Peak fields are the highest before it.
	Cycle, PeakCycle      uint32
	CycleBytes, PeakBytes uint64
	CycleTime, PeakTime   int64

	Lost     uint64 // samples left out because memory ran short
	Overhead uint64 // bytes outside the table that follow objects to their end

	Program Program // in a recording only
}

// Program identifies the binary that wrote a recording.
type Program struct {
	Path, BuildID      Text
	Size, Modified     int64  // tell binaries apart where there is no build id
	Anchor             uint64 // where AnchorFunction was loaded
	TextStart, TextEnd uint64
	Pid                uint64
}

// AnchorFunction is in every binary, so its address gives the load address.
const AnchorFunction = "runtime.schedinit"

// Text is an offset in the blob, where a uint32 count is followed by that many
// strings, each a uint32 length and its bytes. Labels alternate key and value.
type Text uint32

// The values of Text that are no offset.
const (
	NoText     Text = 0
	FoldedText Text = 1 // past TextLimit distinct ones, or too long
)

// Site is a stack that allocated objects of one size and type, under one tag
// and one set of labels.
type Site struct {
	Size, Type  uint64 // Type is the address of its descriptor, or 0
	Stack       uint32 // offset in the blob of Frames × uint64, leaf first
	Frames      uint16
	Flags       uint16
	Tag, Labels Text

	// Aged counts the frees of objects that survived 1, 2-3, 4-7, … 64 or more
	// collections. Those that survived none are counted in cells.
	Aged   [7]uint64
	AgeSum uint64
	Shared Cell // for a processor that has no cell of its own
}

// The bits of Site.Flags.
const (
	SiteCut      = 1 << iota // the stack stops short of its root
	SiteExpanded             // it has an address for each inlined call already
	SiteOverflow             // it stands for every stack that found no room
)

// Cell is one processor's share of a site's counts. A single writer needs no
// atomic instruction, and shares no cache line.
type Cell struct {
	Allocs, Frees uint64
	// Copying all counts at each new peak would stall the program. Instead,
	// the next sweep to touch the cell moves Last to Peak if it was the peak.
	Last, Peak Survivors
}

// Survivors is how many objects one collection found reachable.
type Survivors struct{ Cycle, Count uint32 }

// Chunk holds one processor's cells for consecutive sites.
type Chunk [ChunkCells]Cell

// Offsets returns where the parts of the table begin, and its size.
func (h *Header) Offsets() (firstSites, chunks, sites, blob, size uint64) {
	firstSites = HeaderBytes
	chunks = firstSites + 4*uint64(h.MaxChunks)
	sites = chunks + ChunkBytes*uint64(h.MaxChunks)
	blob = sites + SiteBytes*uint64(h.MaxSites)
	return firstSites, chunks, sites, blob, blob + uint64(h.MaxBlob)
}

// Config says what a table records.
type Config struct {
	Rate       int
	Depth      int
	MaxSites   int // not counting OverflowSites
	OnlyScoped bool
	Owner      uint32 // if not 0, record only this owner's allocations
}

// Context is what a goroutine's allocations are filed under. The goroutines
// that it starts inherit it.
type Context struct {
	Tag   string
	Owner uint32
	Muted bool // the profiler is at work, so record nothing
}

// Problem is why a table could not be opened, or 0.
type Problem int

// The values of Problem.
const (
	TooManyOpen Problem = iota + 1
	NoMemory
)

// Hooks is the runtime's side of the link with the library.
type Hooks struct {
	Version uint32 // stays first in every version

	// Open starts filling a new table.
	Open func(Config) (handle uintptr, memory []byte, problem Problem)
	// End stops counting allocations. Frees count until Close.
	End   func(handle uintptr)
	Close func(handle uintptr)

	Context    func() Context
	SetContext func(Context)
	// Labels returns the calling goroutine's pprof labels, read-only, with
	// keys and values in turn.
	Labels func() []string
	// Expand appends an address for each call at a return address: inlined
	// ones are added and wrappers left out, as in runtime.Callers.
	Expand func(calls []uintptr, pc uintptr) []uintptr
}
