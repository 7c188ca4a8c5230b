package objects

import "github.com/allocprof/allocprof/internal/heapgraph/graphfile"

// Outline is the size of a small heap object, and which of its words have an edge. Objects
// with one outline differ only in where those lead. It is 0 for an object that it cannot
// describe in full: one that is large, has a type or late edges, or is a container.
// Its highest bit is never set.
type Outline uint32

const (
	largestOutlined = 512
	outlineSizeBits = 7
	outlinedWords   = 31 - outlineSizeBits
)

// outlineOf returns the outline of an object with no edges, in a span with these flags.
func outlineOf(size, flags uint64) Outline {
	if size > largestOutlined || size%8 != 0 || flags&(graphfile.GraphSpanTyped|graphfile.GraphSpanHeader) != 0 {
		return 0
	}
	return Outline(size / 8)
}

// withEdges takes the entries of words.places, which rise.
func (o Outline) withEdges(places []uint8) Outline {
	if o == 0 || len(places) > 0 && places[len(places)-1] >= outlinedWords {
		return 0
	}
	for _, word := range places {
		o |= 1 << outlineSizeBits << (word % 32)
	}
	return o
}
