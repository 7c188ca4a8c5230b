// Package objects holds a heap graph in memory: 8 bytes for each object and 9
// for each pointer, in arrays that the collector need not scan.
package objects

import (
	"math/bits"
	"sort"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
)

// ID numbers the objects of the heap and of the stacks from 0.
type ID = uint32

// None is the target of a pointer to no object.
const None = ^ID(0)

// Edge is a pointer.
type Edge struct {
	To ID
	// detail is the offset in To, or with hasDetail an index in Graph.details. With
	// isShortSlice it is a length and a capacity, so most slices need no more memory.
	detail uint32
}

const (
	hasDetail    = 1 << 31
	isShortSlice = 1 << 30
	shortBits    = 15
)

// Detail is the rest of an [Edge].
type Detail struct {
	// Offset is where in its object the edge leads. For an edge to None it is
	// the address, if the edge is a global or the code of a closure.
	Offset                 uint64
	Type, Length, Capacity uint64 // as in [graphfile.GraphSlot]
}

// Edges is a range of Graph.Edges.
type Edges struct{ First, End uint32 }

// Object describes one object.
type Object struct {
	Edges
	Size    uint64
	Header  uint64 // how many of its first bytes are the allocator's
	Type    uint64 // the descriptor that the allocator keeps, or 0
	OnStack bool
}

// Block is memory outside the heap that points into it.
type Block struct {
	Edges
	Address, Size uint64
}

// Goroutine is a goroutine's roots.
type Goroutine struct {
	graphfile.GraphGoroutine
	Object      ID     // its g
	ContextEdge uint32 // to the closure that it is about to run
	Frames      []Frame
	Defers      []Defer
}

// Frame is a physical frame.
type Frame struct {
	Block
	PC, Flags uint64
	Objects   []StackObject
}

// StackObject is an object in a frame.
type StackObject struct {
	ID            ID
	Address, Size uint64
}

// Defer is a deferred call.
type Defer struct {
	Record      ID
	ClosureEdge uint32
	PC          uint64
	address     uint64 // of the record
}

// Root is a [graphfile.GraphRoot].
type Root struct {
	Kind, Type             uint64
	TargetEdge, ObjectEdge uint32
}

// Sample says that an object was allocated at Graph.Sites[Site].
type Sample struct {
	Object ID
	Site   uint32
	Birth  uint32 // as in [graphfile.GraphEncoder.Sample]
}

// Container is an object with the shape of a map's or a channel's header.
type Container struct {
	Object           ID
	Kind             uint32 // as in [graphfile.GraphContainer]
	Length, Capacity uint64
}

// LateEdge is a pointer that an object had some time after its other edges were read.
type LateEdge struct {
	From       ID
	Edge, Word uint32
}

// Kind is all that the allocator tells of most objects.
type Kind struct {
	Size        uint64
	HasPointers bool
}

// Graph is a whole heap graph.
type Graph struct {
	Program graphfile.GraphProgram
	Summary graphfile.GraphSummary
	Budget  Budget

	Edges      []Edge
	Outlines   []Outline // of each object; the caller may overwrite them
	Globals    []Block
	Goroutines []Goroutine
	Roots      []Root
	Sites      []graphfile.GraphSite
	Samples    []Sample    // by object, at most one for each
	LateEdges  []LateEdge  // by object
	Containers []Container // by object
	// Asked has the object at each address that was given to [Load], if there is one.
	Asked map[uint64]ID

	moved     []uint64 // a bit for each object
	firstEdge []uint32 // of each object, and then the end
	words     words
	details   []Detail
	spans     []span   // by first object
	spanNear  []uint32 // the span of every objectsPerHint-th object
	types     []uint64 // of the objects in typed spans
	memory    memory
}

const objectsPerHint = 32

// span is a run of objects with consecutive IDs.
type span struct {
	base, size, bytes uint64
	first, end        ID
	firstType         uint32
	firstWord, words  uint32 // in the bitmap of allocated objects
	flags             uint8
}

const spanOnStack = 1 << 7

// Len returns the number of objects.
func (g *Graph) Len() int { return len(g.firstEdge) - 1 }

// EdgesOf is the quick way to an object's edges.
func (g *Graph) EdgesOf(id ID) Edges { return Edges{g.firstEdge[id], g.firstEdge[id+1]} }

// Object describes an object.
func (g *Graph) Object(id ID) (o Object) {
	g.Describe(id, &o)
	return o
}

// Describe is Object without the copy.
func (g *Graph) Describe(id ID, o *Object) {
	s := g.spanOf(id)
	o.Edges, o.Size, o.OnStack, o.Header, o.Type = g.EdgesOf(id), s.size, s.flags&spanOnStack != 0, 0, 0
	if s.flags&graphfile.GraphSpanHeader != 0 {
		o.Header = 8
	}
	if s.flags&graphfile.GraphSpanTyped != 0 {
		o.Type = g.types[s.firstType+id-s.first]
	}
}

// IsYoung reports whether an object was made while the heap was being read.
func (g *Graph) IsYoung(id ID) bool {
	return id != None && g.spanOf(id).flags&graphfile.GraphSpanYoung != 0
}

// HasMoved reports whether a pointer to an object was stored or overwritten while
// the heap was being read. Such an object was live when that began.
func (g *Graph) HasMoved(id ID) bool { return id != None && g.moved[id/64]>>(id%64)&1 != 0 }

// Moved visits the objects that have moved.
func (g *Graph) Moved(yield func(ID) bool) {
	for i, word := range g.moved {
		for ; word != 0; word &= word - 1 {
			if !yield(ID(64*i + bits.TrailingZeros64(word))) {
				return
			}
		}
	}
}

// LateEdgesOf returns an object's late edges.
func (g *Graph) LateEdgesOf(id ID) []LateEdge {
	rest := g.LateEdges[sort.Search(len(g.LateEdges), func(i int) bool { return g.LateEdges[i].From >= id }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].From > id })]
}

// KindOf returns the kind of an object of the heap.
func (g *Graph) KindOf(id ID) Kind {
	s := g.spanOf(id)
	return Kind{s.size, s.flags&graphfile.GraphSpanPointers != 0}
}

func (g *Graph) spanOf(id ID) *span {
	i := g.spanNear[id/objectsPerHint]
	for g.spans[i].end <= id {
		i++
	}
	return &g.spans[i]
}

// Detail returns the rest of an edge.
func (g *Graph) Detail(e Edge) Detail {
	switch {
	case e.detail < isShortSlice:
		return Detail{Offset: uint64(e.detail)}
	case e.detail < hasDetail:
		return Detail{Length: uint64(e.detail >> shortBits % (1 << shortBits)), Capacity: uint64(e.detail % (1 << shortBits))}
	}
	return g.details[e.detail&^hasDetail]
}

// DetailKey is equal only for edges whose details are.
func (e Edge) DetailKey() uint32 { return e.detail }

// pack returns an edge's detail, if d fits in that.
func (d Detail) pack() (packed uint32, fits bool) {
	if d.Type|d.Length|d.Capacity == 0 {
		return uint32(d.Offset), d.Offset < isShortSlice
	}
	return isShortSlice | uint32(d.Length<<shortBits|d.Capacity), d.Type|d.Offset == 0 && d.Length|d.Capacity < 1<<shortBits
}

// ForgetLength drops what turns out to be no length from an edge.
func (g *Graph) ForgetLength(edge uint32) {
	d := g.Detail(g.Edges[edge])
	g.setDetail(edge, Detail{Offset: d.Offset, Type: d.Type})
}

// ForgetCapacity is ForgetLength for the capacity alone.
func (g *Graph) ForgetCapacity(edge uint32) {
	d := g.Detail(g.Edges[edge])
	d.Capacity = 0
	g.setDetail(edge, d)
}

// ForgetType drops what turns out to be no interface's type from an edge.
func (g *Graph) ForgetType(edge uint32) {
	d := g.Detail(g.Edges[edge])
	d.Type = 0
	g.setDetail(edge, d)
}

func (g *Graph) setDetail(edge uint32, d Detail) {
	e := &g.Edges[edge]
	switch packed, fits := d.pack(); {
	case fits:
		e.detail = packed
	case d != g.Detail(*e):
		e.detail = uint32(len(g.details)) | hasDetail
		add(&g.memory, &g.details, d)
	}
}

// EachRun visits the heap's objects as runs of IDs, each with one size.
func (g *Graph) EachRun(visit func(first, end ID, size uint64)) {
	for i := range g.spans {
		if s := &g.spans[i]; s.flags&spanOnStack == 0 {
			visit(s.first, s.end, s.size)
		}
	}
}

// EachTyped visits the objects whose type the allocator keeps.
func (g *Graph) EachTyped(visit func(id ID, typ uint64)) {
	for _, s := range g.spans {
		for id := s.first; s.flags&graphfile.GraphSpanTyped != 0 && id < s.end; id++ {
			visit(id, g.types[s.firstType+id-s.first])
		}
	}
}

// TypeOf is the quick way to the Type of an edge's detail.
func (g *Graph) TypeOf(e Edge) uint64 {
	if e.detail < hasDetail {
		return 0
	}
	return g.details[e.detail&^hasDetail].Type
}
