package heapgraph

import (
	"cmp"

	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// search gives each reachable object its best path, breadth first, and carries
// types along as it goes. Roots come in tiers, and all that one tier reaches is
// taken before the next begins.
//
// It also finds dominators, though among paths and not among objects. That no one
// object dominates another says little: two entries of a map may share it, and yet
// emptying the map would free it. So an object's dominator is the longest path that
// every route to it starts with. Clearing the links of any step of that path frees
// the object. It starts as the object's own path, and each other route shortens it.
type search struct {
	graph    *objects.Graph
	shapes   *shapes
	paths    paths
	siteType func(site uint32) *alloctype.Type

	classes    []*class // the first stands for none
	classIndex map[classKey]*class
	states     states
	precedents *[1 << precedentBits]precedent
	linkCount  uint32

	sampled   bitset
	owned     bitset // objects that are part of their root, whoever points to them
	weakEdges bitset
	hasLate   bitset                // objects that have late edges
	variables map[objects.ID]*class // of the stack objects that have a name
	pins      pins
	lengths   lengths
	sharers   map[[2]pathID]int64 // how many objects on one path another reaches

	inner      []visit // come before all in the queue
	queue      visitQueue
	batch      [batchLen]visit // taken from the queue
	batchEdges [batchLen]objects.Edges
	prefetched mark             // keeps the compiler from dropping those reads
	postponed  queue[reference] // to the end of the tier, in the hope of a better edge
	late       queue[reference] // to after those
	stale      queue[reference] // to after all roots
	weak       queue[reference] // to the very end
	reserved   int64            // bytes, by [search.reserveUpTo]
	unchecked  uint32           // edges since the budget was asked

	// unsharedBelow is the first class that a weak edge or a moved object has made. Such
	// a route does not share the objects of earlier classes.
	unsharedBelow uint32
}

// visit is an object whose edges are yet to be followed, and the view of it.
type visit struct {
	object objects.ID
	start  uint32 // in words
	length uint32 // in elements, plus 1; or 0 if no edge lies past it
}

// reference is an edge that is yet to be followed.
type reference struct {
	link *link
	edge uint32
}

func newSearch(g *objects.Graph, n names, siteType func(uint32) *alloctype.Type) *search {
	s := &search{
		graph: g, shapes: newShapes(n, g.Program.WordSize), paths: newPaths(), siteType: siteType,
		classes: []*class{nil}, classIndex: map[classKey]*class{},
		states: states{marks: g.Outlines, markOf: map[state]mark{}}, precedents: new([1 << precedentBits]precedent),
		sampled: newBitset(g, g.Len()), owned: newBitset(g, g.Len()), weakEdges: newBitset(g, len(g.Edges)),
		hasLate:   newBitset(g, g.Len()),
		lengths:   newLengths(g),
		queue:     visitQueue{graph: g},
		sharers:   map[[2]pathID]int64{},
		variables: map[objects.ID]*class{}, pins: pins{has: newBitset(g, g.Len()), used: map[objects.ID]uint64{}},
	}
	for _, sample := range g.Samples {
		s.sampled.add(sample.Object)
	}
	for _, late := range g.LateEdges {
		s.hasLate.add(late.From)
	}
	return s
}

// tier takes all that the roots reach and no earlier tier has.
func (s *search) tier(roots []reference) {
	for _, root := range roots {
		s.follow(root)
	}
	s.drain()
}

func (s *search) drain() {
	for {
		s.expandAll()
		switch {
		case s.mustStop(0):
			return
		case s.postponed.len > 0:
			s.force(&s.postponed)
		case s.late.len > 0:
			s.followLate()
		default:
			return
		}
	}
}

// force follows the edges that wait in a queue.
func (s *search) force(waiting *queue[reference]) {
	for n := waiting.len; n > 0; n-- {
		s.markTarget(waiting.pop(), true)
	}
}

// followLate follows the late edges to objects that have no path so far. The
// others have not moved away from where they were seen.
func (s *search) followLate() {
	for s.late.len > 0 {
		ref := s.late.pop()
		if !s.states.isReached(s.graph.Edges[ref.edge].To) {
			s.follow(ref)
		}
	}
}

// finishEdges follows the edges of last resort.
func (s *search) finishEdges() {
	before := s.unsharedBelow
	for s.stale.len > 0 || s.weak.len > 0 {
		if s.stale.len > 0 {
			s.force(&s.stale)
		} else {
			s.stopSharing(cmp.Or(s.unsharedBelow, uint32(len(s.classes))))
			s.force(&s.weak)
		}
		s.drain()
	}
	s.unsharedBelow = before
}

// stopSharing sets unsharedBelow, and drops the precedents of second edges, which assume that it is 0.
func (s *search) stopSharing(below uint32) {
	if s.unsharedBelow == 0 {
		clear(s.precedents[:])
	}
	s.unsharedBelow = below
}

func (s *search) follow(ref reference) {
	if ref.link.slot.isSlice() {
		s.countSlice(ref.link, s.graph.Edges[ref.edge])
	}
	switch to := s.graph.Edges[ref.edge].To; {
	case to == objects.None:
	case ref.link.slot.weak:
		s.weakEdges.add(ref.edge)
		if !s.states.isReached(to) {
			s.weak.push(ref)
		}
	case ref.link.stale && !s.states.isReached(to):
		s.stale.push(ref)
	default:
		s.markTarget(ref, false)
	}
}

func (s *search) markTarget(ref reference, forced bool) {
	e := s.graph.Edges[ref.edge]
	if s.states.isReached(e.To) {
		s.markAgain(ref, e)
		return
	}
	var v view
	s.viewTarget(&v, ref.link, e)
	switch {
	case v.object.OnStack && s.variables[e.To] != nil:
		s.own(e.To, s.variables[e.To])
		s.inner = append(s.inner, visit{object: e.To})
	case v.whole || forced:
		outline := s.states.marks[e.To]
		s.weakEdges.remove(ref.edge)
		s.countUntypedSlice(&v, e)
		s.claim(e.To, &v)
		if v.whole {
			s.setPrecedent(ref.link, e, outline, &v)
		}
	default:
		s.postponed.push(ref)
	}
}

// markAgain handles an edge to an object that already has its path.
func (s *search) markAgain(ref reference, e objects.Edge) {
	st := s.states.of(e.To)
	if st.class < s.unsharedBelow {
		s.weakEdges.add(ref.edge)
		return
	}
	isPinned := s.classes[st.class].hasPins && s.pins.has.has(e.To)
	switch {
	case ref.link.slot.weak || s.isOwned(e.To, st):
	case st.dominator == 0 && !isPinned:
		s.setSecondPrecedent(ref.link, e, st)
	case s.classes[st.class].shape == ref.link.shape && ref.link.shape != s.shapes.unknown && !isPinned:
		// Most second edges see what the first did, and need not touch the object.
		s.share(e.To, st, ref.link)
		s.setSecondPrecedent(ref.link, e, st)
	default:
		var v view
		s.viewTarget(&v, ref.link, e)
		s.share(e.To, st, v.link)
		s.pins.share(e.To, &v)
	}
}

func (s *search) claim(id objects.ID, v *view) {
	c := s.classAfter(v.link)
	s.states.set(id, state{c.number, c.path})
	if s.pins.claim(id, v) {
		c.hasPins = true
	}
	s.countObject(id, v)
	next := visit{object: id, start: uint32(v.start / s.shapes.wordSize)}
	if s.hasStaleSlots(v) {
		next.length = uint32(v.length)
	}
	s.schedule(next, s.nextStepFor(id, v))
}

func (s *search) nextStepFor(id objects.ID, v *view) nextStep {
	switch {
	case v.object.First == v.object.End && !s.hasLateEdges(id):
		return never
	case s.classAfter(v.link).shape.inner || v.object.OnStack:
		return atOnce
	}
	return inTurn
}

func (s *search) schedule(v visit, when nextStep) {
	switch when {
	case atOnce:
		s.inner = append(s.inner, v)
	case inTurn:
		s.queue.push(v)
	}
}

// own charges an object to a class, whoever points to it. It reports false for
// one that is taken.
func (s *search) own(id objects.ID, c *class) bool {
	if id == objects.None || s.states.isReached(id) {
		return false
	}
	s.states.set(id, state{c.number, c.path})
	s.owned.add(id)
	c.hasOwned = true
	return true
}

func (s *search) isOwned(id objects.ID, st state) bool {
	return s.classes[st.class].hasOwned && s.owned.has(id)
}
