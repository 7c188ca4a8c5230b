package objects

import (
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// loader is the [graphfile.Visitor] that builds a Graph. Which object is at an address is known
// only after the last record, so it stores pending edges, and leaves them to a resolver.
type loader struct {
	*Graph
	typeRange gobinary.Range
	index     addressIndex
	siteIndex map[uint64]uint32

	pending            pendingEdges
	ofObjects, ofRoots edgeList
	firstRootEdge      uint32 // in Graph.Edges; until they are resolved, roots count theirs from 0
	pendingSamples     []pendingSample
	movedAddresses     []uint64
	latePointers       []latePointer

	block    *Block // that slots belong to, or nil for an object
	page     wordPage
	blank    Outline             // of the span's objects with no edges
	previous graphfile.GraphSlot // of the same object or block; its target is 0 if there is none

	lastWord  uint64
	heapBytes float64
}

type edgeList struct {
	edges  []Edge
	places []uint8
	pages  []pageStart
}

type pendingSample struct {
	address, site uint64
	birth         uint32
}

type latePointer struct {
	address uint64
	edge    uint32
}

func newLoader(g *Graph, types gobinary.Range) *loader {
	l := &loader{Graph: g, typeRange: types, siteIndex: map[uint64]uint32{}}
	l.pending.memory = &g.memory
	return l
}

func (l *loader) Program(p graphfile.GraphProgram) { l.Graph.Program = p }

func (l *loader) Span(base, size, count, flags uint64) {
	l.dropEmptySpan()
	id := ID(len(l.Outlines))
	add(&l.memory, &l.spans, span{
		base: base, size: size, bytes: size * count, first: id, end: id,
		firstType: uint32(len(l.types)), firstWord: uint32(len(l.index.allocated)), flags: uint8(flags) &^ spanOnStack,
	})
	l.block, l.page, l.blank = nil, 0, outlineOf(size, flags)
}

func (l *loader) dropEmptySpan() {
	if last := len(l.spans) - 1; last >= 0 && l.spans[last].first == l.spans[last].end {
		l.spans = l.spans[:last]
	}
}

func (l *loader) Run(r *graphfile.Run) {
	if l.block != nil {
		l.block.End += uint32(len(r.Slots))
		l.addEdges(&l.ofRoots, r)
		return
	}
	first := uint32(len(l.ofObjects.edges))
	l.addEdges(&l.ofObjects, r)
	l.addToSpan(r.Objects)
	l.addObjects(r.Objects, first)
}

func (l *loader) addEdges(list *edgeList, r *graphfile.Run) {
	l.findPairs(r)
	first, slots := uint32(len(list.edges)), r.Slots
	edges, places := extend(&l.memory, &list.edges, len(slots))[:len(slots)], extend(&l.memory, &list.places, len(slots))[:len(slots)]
	for i := range slots {
		s := &slots[i]
		edges[i], places[i] = plainEdge(s), uint8(s.Word)
		if !isPlain(s) {
			edges[i].detail = l.pending.detailOf(s)
		}
		if s.Word >= NearWords {
			places[i] = l.farPlace(list, first+uint32(i), s.Word)
		}
	}
}

// findPairs gives a type to the slots that follow a pointer to one. Some of the standard
// library keeps an interface as two pointers.
func (l *loader) findPairs(r *graphfile.Run) {
	before, types := &l.previous, l.typeRange
	for i := range r.Slots {
		s := &r.Slots[i]
		if types.Holds(before.Target) && s.Type == 0 && before.Word+1 == s.Word && !r.StartsObject(i) {
			s.Type = before.Target
		}
		before = s
	}
	l.previous = *before
	if r.StartsObject(len(r.Slots)) {
		l.previous.Target = 0
	}
}

// addToSpan notes which places of the last span the objects take.
func (l *loader) addToSpan(objects []graphfile.RunObject) {
	m, s := &l.memory, &l.spans[len(l.spans)-1]
	for i := 0; i < len(objects); {
		word := objects[i].Index / 64
		for ; uint64(s.words) <= word; s.words++ {
			add(m, &l.index.allocated, bitmapWord{first: s.end + ID(i)})
		}
		var bits uint64
		for ; i < len(objects) && objects[i].Index/64 == word; i++ {
			bits |= 1 << (objects[i].Index % 64)
		}
		l.index.allocated[len(l.index.allocated)-1].bits |= bits
	}
	for i := 0; s.flags&graphfile.GraphSpanTyped != 0 && i < len(objects); i++ {
		add(m, &l.types, objects[i].Type)
	}
	l.heapBytes += float64(s.size) * float64(len(objects))
	s.end += ID(len(objects))
	for uint64(len(l.spanNear))*objectsPerHint < uint64(s.end) {
		add(m, &l.spanNear, uint32(len(l.spans)-1))
	}
}

// addObjects sets the first edge and the outline of each object. The run's first slots
// may belong to the last object of the run before.
func (l *loader) addObjects(objects []graphfile.RunObject, firstEdge uint32) {
	before, places := len(l.Outlines)-1, l.ofObjects.places[firstEdge:]
	outlines := extend(&l.memory, &l.Outlines, len(objects))[:len(objects)]
	firstEdges := extend(&l.memory, &l.firstEdge, len(objects))[:len(objects)]
	for n := len(objects) - 1; n >= 0; n-- {
		first := objects[n].FirstSlot
		firstEdges[n], outlines[n], places = firstEdge+uint32(first), l.blank.withEdges(places[first:]), places[:first]
	}
	if len(places) > 0 {
		l.Outlines[before] = l.Outlines[before].withEdges(places)
	}
}

// farPlace returns the entry of words.places for a word at or past NearWords.
func (l *loader) farPlace(list *edgeList, edge uint32, word uint64) uint8 {
	l.lastWord = max(l.lastWord, word)
	if l.page.turnsTo(word) {
		add(&l.memory, &list.pages, pageStart{edge, uint32(word - word%NearWords)})
	}
	return uint8(NearWords + word%NearWords)
}

func (l *loader) Container(found graphfile.GraphContainer) {
	add(&l.memory, &l.Containers, Container{ID(len(l.Outlines) - 1), uint32(found.Kind), found.Length, found.Capacity})
}

// loneEdge adds an edge that is in no object or block.
func (l *loader) loneEdge(target, typ uint64) (index uint32) {
	add(&l.memory, &l.ofRoots.edges, l.pending.edgeOf(&graphfile.GraphSlot{Target: target, Type: typ}))
	add(&l.memory, &l.ofRoots.places, 0)
	return uint32(len(l.ofRoots.edges) - 1)
}

func (l *loader) newBlock(address, size uint64) Block {
	l.page, l.previous.Target = 0, 0
	next := uint32(len(l.ofRoots.edges))
	return Block{Edges{next, next}, address, size}
}

func (l *loader) Globals(address, size uint64) {
	add(&l.memory, &l.Graph.Globals, l.newBlock(address, size))
	l.block = &l.Graph.Globals[len(l.Graph.Globals)-1]
}

func (l *loader) Goroutine(g graphfile.GraphGoroutine) {
	l.memory.charge(appendedBytes[Goroutine]() + int64(len(g.Status)))
	l.Goroutines = append(l.Goroutines, Goroutine{GraphGoroutine: g, ContextEdge: l.loneEdge(g.Context, 0)})
}

func (l *loader) lastGoroutine() *Goroutine { return &l.Goroutines[len(l.Goroutines)-1] }

func (l *loader) Frame(pc, sp, fp, flags uint64) {
	g := l.lastGoroutine()
	l.memory.charge(appendedBytes[Frame]())
	g.Frames = append(g.Frames, Frame{Block: l.newBlock(sp, fp-sp), PC: pc, Flags: flags})
	l.block = &g.Frames[len(g.Frames)-1].Block
}

func (l *loader) StackObject(address, size uint64) {
	g := l.lastGoroutine()
	f := &g.Frames[len(g.Frames)-1]
	l.memory.charge(appendedBytes[StackObject]())
	f.Objects = append(f.Objects, StackObject{ID(len(l.Outlines)), address, size})
	l.Span(address, size, 1, 0)
	l.spans[len(l.spans)-1].flags, l.blank = spanOnStack, 0
	l.Run(&graphfile.Run{Objects: []graphfile.RunObject{{}}})
}

func (l *loader) Defer(address, closure, pc uint64) {
	g := l.lastGoroutine()
	l.memory.charge(appendedBytes[Defer]())
	g.Defers = append(g.Defers, Defer{ClosureEdge: l.loneEdge(closure, 0), PC: pc, address: address})
}

func (l *loader) Root(r graphfile.GraphRoot) {
	add(&l.memory, &l.Roots, Root{r.Kind, r.Type, l.loneEdge(r.Target, 0), l.loneEdge(r.Object, 0)})
}

func (l *loader) Site(s graphfile.GraphSite) {
	l.memory.charge(appendedBytes[graphfile.GraphSite]() + int64(len(s.Stack))*appendedBytes[uint64]())
	l.siteIndex[s.ID] = uint32(len(l.Sites))
	l.Sites = append(l.Sites, s)
}

func (l *loader) Sample(address, site, birth uint64) {
	add(&l.memory, &l.pendingSamples, pendingSample{address, site, uint32(birth)})
}

func (l *loader) Moved(address uint64) { add(&l.memory, &l.movedAddresses, address) }

func (l *loader) LatePointer(address, target, typ uint64) {
	add(&l.memory, &l.latePointers, latePointer{address, l.loneEdge(target, typ)})
}
