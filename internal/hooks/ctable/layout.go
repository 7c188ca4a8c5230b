// Package ctable reads the table that the hooks on C's malloc fill, the same way
// inside the program and from a section of its recording.
//
// The hooked runtime's table has a site for each size class. C has no classes,
// and one line may ask for a million sizes. So here each sample is weighted as
// it is taken, and a site holds sums.
package ctable

import "unsafe"

// A table is one block of little-endian memory, with offsets and no pointers:
//
//	Header
//	MaxSites × Site
//	MaxBlob bytes    stacks, tags and objects
//
// Everything is appended, and complete before the header's count includes it. So
// a reader needs no lock, and a kill at any instruction leaves a valid table. The
// writer has the same layout in internal/engine/cmalloc/cmalloc.h. Recordings hold
// it, so a change takes a new kind of section.
const (
	ObjectLimit = 2048
	// ObjectShift is where a C frame has its object's number, above its return
	// address. The number is 0 for code in no file.
	ObjectShift = 48
	// ObjectUnit is one in Totals.Objects, since weights are not whole numbers.
	ObjectUnit = 256

	CFrameLimit, GoFrameLimit = 132, 160
	TagBytes                  = 4096

	HeaderBytes = int(unsafe.Sizeof(Header{}))
	SiteBytes   = int(unsafe.Sizeof(Site{}))
)

// Header describes a table. Its Rate is 0 until the hooks are set up.
type Header struct {
	Rate, Depth       uint32
	MaxSites, MaxBlob uint32
	Sites, Blob       uint32 // how much of each is in use
	Blind             Blind
	_                 uint32
	Lost              uint64              // samples left out because memory ran short
	Objects           [ObjectLimit]uint32 // offsets in the blob, or 0
}

// Totals are weighted sums of samples. At rate 1 the last two stay 0.
type Totals struct {
	Objects, Bytes uint64
	Variance       uint64 // of Bytes, divided by the rate
	Samples        uint64
}

// Site is a stack and a tag. Site 0 stands for all that found no room.
type Site struct {
	Freed, Made Totals // in this order, so that a copy has no free without its allocation
	Hash        uint64
	// At is an offset in the blob: of the C frames and the Go frames, as uint64 and
	// leaf first, and then the tag.
	At                uint32
	CFrames, GoFrames uint8
	Flags             uint16
	TagBytes          uint32
	_                 uint32
}

// The bits of Site.Flags.
const (
	SiteCCut     = 1 << iota // the C frames stop short of Go, or of their thread's start
	SiteGoCut                // the Go frames stop short of their root
	SiteOverflow             // it kept only its leaf, for lack of room
	SiteTagFolded
)

// Object is the program or a shared library. Its build id and path follow it.
type Object struct {
	Bias, UnwindTable uint64
	HoldsGo, IDBytes  uint16
	PathBytes         uint32
}

// blobPerSite is room for a stack of the mean depth.
const blobPerSite = 8 * 48

// Bytes returns the size of a table for so many sites.
func Bytes(sites int) int { return HeaderBytes + sites*(SiteBytes+blobPerSite) }

// Init lays an empty table over zeroed memory, which has at least HeaderBytes.
func Init(memory []byte, rate, depth int, blind Blind) {
	h, sites := headerOf(memory), (len(memory)-HeaderBytes)/(SiteBytes+blobPerSite)
	h.MaxSites, h.MaxBlob = uint32(sites), uint32(sites*blobPerSite)
	if sites > 0 {
		h.Sites, h.Blob = 1, 8 // 0 is no offset
	}
	h.Blind, h.Depth, h.Rate = blind, uint32(depth), uint32(rate)
}

func headerOf(memory []byte) *Header { return (*Header)(unsafe.Pointer(&memory[0])) }
