package heapgraph

import (
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/model"
)

// Most edges are like an earlier one: they come by the same link, with the same detail,
// to an object with the same mark. What the search made of the first holds for the
// others, which then cost one look at that mark.

// precedent is what came of an edge.
type precedent struct {
	link   *link // declared, since the detail has the type in an interface
	detail uint32
	before mark

	after mark
	start uint8 // of the visit
	next  nextStep
	// What it added to the link's counts, if it is a slice's.
	length, capacity, empty int16
}

// nextStep is when the edges of a claimed object are followed.
type nextStep uint8

const (
	never nextStep = iota
	atOnce
	inTurn
)

const precedentBits = 12

// precedentFor returns the only place where an edge's precedent can be.
func (s *search) precedentFor(l *link, e objects.Edge, before mark) *precedent {
	const odd = 0x9e3779b1
	return &s.precedents[((l.hash+e.DetailKey())*odd+uint32(before))*odd>>(32-precedentBits)]
}

func (p *precedent) isFor(l *link, e objects.Edge, before mark) bool {
	return p.link == l && p.before == before && p.detail == e.DetailKey()
}

func (p *precedent) countSlice() {
	// The first edge has set the kind and the longest.
	if sum := &p.link.counts.ContainerFacts; sum.Container == model.ContainerSlice {
		sum.Containers++
		sum.Length += int64(p.length)
		sum.Slots += int64(p.capacity)
		sum.Empty += int64(p.empty)
	}
}

// setPrecedent records what an edge with a whole view did, just after it has claimed its target.
func (s *search) setPrecedent(l *link, e objects.Edge, outline objects.Outline, v *view) {
	if outline == 0 || l.declared == nil || l.stale || l.slot.weak || !s.isDecidedByOutline(l, e.To, v) {
		return
	}
	p := precedent{
		link: l.declared, detail: e.DetailKey(), before: outline,
		after: s.states.marks[e.To], start: uint8(v.start / s.shapes.wordSize), next: s.nextStepFor(e.To, v),
	}
	if facts := s.sliceFacts(l, e); l.slot.isSlice() && facts.Containers != 0 {
		p.length, p.capacity, p.empty = int16(facts.Length), int16(facts.Slots), int16(facts.Empty)
		if int64(p.length) != facts.Length || int64(p.capacity) != facts.Slots {
			return
		}
	}
	*s.precedentFor(p.link, e, outline) = p
}

// setSecondPrecedent records that an edge to an object that had a state has left it so. A mark
// does not tell how much of a string or an array is in use, so those have none.
func (s *search) setSecondPrecedent(l *link, e objects.Edge, had state) {
	form, m := s.classes[had.class].shape.form, s.states.marks[e.To]
	if s.states.of(e.To) == had && l.declared != nil && s.unsharedBelow == 0 && !l.slot.isSlice() && form != formString && form != formArray {
		*s.precedentFor(l.declared, e, m) = precedent{link: l.declared, detail: e.DetailKey(), before: m, after: m}
	}
}

// isDecidedByOutline reports whether any object with this one's outline would be seen the
// same way, and would leave no trace but its state.
func (s *search) isDecidedByOutline(l *link, id objects.ID, v *view) bool {
	sh := v.link.shape
	if v.link != l || s.pins.has.has(id) || sh.countsItself() || l.slot.typ == nil && sh.form == formArray {
		return false
	}
	// An outline does not say which edges lead out of the heap, and those may lie anywhere.
	for i := v.object.First; i < v.object.End; i++ {
		word, _ := s.locate(sh, v.start/s.shapes.wordSize, 0, s.graph.Word(i))
		if s.shapes.slotAt(sh, word).isUnknown {
			return false
		}
	}
	return true
}

func (s *search) nextHash() uint32 {
	const odd = 0x85ebca6b
	s.linkCount++
	return s.linkCount * odd
}
