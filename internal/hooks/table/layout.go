package table

// This file is compiled twice: here, and into the hooked runtime with
// "allocprof" before each of its top-level names. So it imports nothing.

// FileVersion changes when a reader of the last layout would misread this one.
// A new section needs no new version. Recordings outlive releases, so the reader
// must go on opening every earlier layout.
//
// Version 2 only gives a meaning to bytes and bits that version 1 left zero.
const FileVersion = 2

// Magic opens every table, and so every recording.
const Magic = "ALLOCREC"

// A table is one block of little-endian memory, with offsets and no pointers:
//
//	Header, padded to HeaderBytes
//	SectionBytes bytes   the optional sections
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

	// Version 1 ends here.

	// Sections lists the optional sections; kind 0 is an unused entry. It
	// does not change once the table is open.
	Sections     [SectionLimit]Section
	SectionBytes uint64
}

// Section is a part of a recording that a reader may do without. A reader skips
// the kinds that it does not know, and the end of a section that is longer than
// it expects. So a section may gain fields; any other change takes a new kind.
type Section struct {
	Kind          SectionKind
	Offset, Bytes uint32 // from the start of the table
}

// SectionKind says what a section holds. A number is never used again.
type SectionKind uint32

// The values of SectionKind.
const (
	// SectionGraph is where another process asks for a heap graph, and reads the
	// reply. It is the only part of a recording that a reader may write to.
	SectionGraph SectionKind = 1
	// SectionAccount holds the process's resident memory and its parts.
	SectionAccount SectionKind = 2
	// SectionTimeline holds live bytes over time.
	SectionTimeline SectionKind = 3
)

const (
	// SectionLimit is how many sections a table may have.
	SectionLimit = 16
	// SectionAlign keeps each section on pages of its own, so that another
	// process can map one and wake a futex in it.
	SectionAlign = 4096
)

// AddSection plans a zeroed section, before the table is laid out. It does
// nothing if there are SectionLimit already.
func (h *Header) AddSection(kind SectionKind, bytes uint32) {
	for i := range h.Sections {
		if s := &h.Sections[i]; s.Kind == 0 {
			*s = Section{kind, HeaderBytes + uint32(h.SectionBytes), bytes}
			h.SectionBytes += (uint64(bytes) + SectionAlign - 1) &^ (SectionAlign - 1)
			return
		}
	}
}

// Section returns where a section lies. Its Bytes are 0 if there is none.
func (h *Header) Section(kind SectionKind) Section {
	for _, s := range &h.Sections {
		if s.Kind == kind {
			return s
		}
	}
	return Section{}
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
	firstSites = HeaderBytes + h.SectionBytes
	chunks = firstSites + 4*uint64(h.MaxChunks)
	sites = chunks + ChunkBytes*uint64(h.MaxChunks)
	blob = sites + SiteBytes*uint64(h.MaxSites)
	return firstSites, chunks, sites, blob, blob + uint64(h.MaxBlob)
}
