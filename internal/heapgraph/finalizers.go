package heapgraph

import (
	"cmp"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/model"
)

// addOthers adds the roots that the runtime keeps outside the heap.
func (r *roots) addOthers() {
	linkFor := func(kind model.StepKind) *link {
		return r.rootLink(r.paths.child(0, model.Step{Kind: kind}), r.shapes.unknown)
	}
	links := map[uint64]*link{
		graphfile.GraphRootFinalizer:  linkFor(model.StepFinalizers),
		graphfile.GraphRootCleanup:    linkFor(model.StepCleanups),
		graphfile.GraphRootQueued:     linkFor(model.StepQueuedFinalizers),
		graphfile.GraphRootWeakHandle: weakened(linkFor(model.StepWeakHandles)),
		graphfile.GraphRootRuntime:    weakened(linkFor(model.StepRuntime)),
	}
	for _, root := range r.graph.Roots {
		l := cmp.Or(links[root.Kind], links[graphfile.GraphRootRuntime])
		if root.Kind == graphfile.GraphRootQueued && root.Type != 0 {
			l = r.variant(l, variantKey{dynamic: root.Type, asserted: true})
		}
		r.add(tierFinalizerFunctions, l, root.TargetEdge)
	}
}

// addFinalizers takes the objects that only their finalizers keep. One that is
// part of a cycle is kept for ever; the others go with the next collections.
func (r *roots) addFinalizers() {
	var unreached []objects.Root
	for _, root := range r.graph.Roots {
		if id := r.graph.Edges[root.ObjectEdge].To; root.Kind == graphfile.GraphRootFinalizer && id != objects.None && !r.states.isReached(id) {
			unreached = append(unreached, root)
		}
	}
	if len(unreached) == 0 {
		return
	}
	cycles := newCycleFinder(r.search)
	for _, root := range unreached {
		cycles.explore(r.graph.Edges[root.ObjectEdge].To)
	}
	cycles.clear()
	for _, inCycle := range []bool{true, false} {
		step := model.Step{Kind: model.StepAwaitingFinalizer}
		if inCycle {
			step = model.Step{Kind: model.StepFinalizerCycle}
		}
		links := map[uint64]*link{}
		for _, root := range unreached {
			id := r.graph.Edges[root.ObjectEdge].To
			if cycles.inCycle.has(id) != inCycle || r.states.isReached(id) {
				continue
			}
			if links[root.Type] == nil {
				path, sh := r.paths.child(0, step), r.shapes.unknown
				if t := r.program.typeAt(root.Type); t != nil {
					path, sh = r.paths.child(path, model.Step{Kind: model.StepFinalizedType, Name: t.Spelling()}), r.shapes.target(t, nil)
				}
				links[root.Type] = r.rootLink(path, sh)
			}
			r.markTarget(reference{links[root.Type], root.ObjectEdge}, true)
		}
		r.drain()
		r.finishEdges()
	}
}

// cycleFinder finds the strongly connected components among the objects that
// the search has not reached, by Gabow's path-based method. It borrows their
// marks: 0 before a visit, then the position in open plus 1, and then closed.
type cycleFinder struct {
	*search
	inCycle    bitset
	open       []objects.ID // visited, and not yet in a component
	boundaries []mark       // positions in open at which a component may start
	calls      []cycleCall
}

type cycleCall struct {
	object objects.ID
	edge   uint32 // the next to follow
}

const closed = firstReached - 1

func newCycleFinder(s *search) *cycleFinder {
	f := &cycleFinder{search: s, inCycle: newBitset(s.graph, s.graph.Len())}
	f.clear()
	return f
}

func (f *cycleFinder) explore(start objects.ID) {
	if f.states.marks[start] == 0 {
		f.enter(start)
	}
	for len(f.calls) > 0 {
		call := &f.calls[len(f.calls)-1]
		if call.edge == f.graph.EdgesOf(call.object).End {
			f.leave(call.object)
			continue
		}
		to := f.graph.Edges[call.edge].To
		call.edge++
		switch {
		case to == objects.None || f.states.isReached(to) || f.states.marks[to] == closed:
		case f.states.marks[to] == 0:
			f.enter(to)
		default:
			f.inCycle.add(to)
			for f.boundaries[len(f.boundaries)-1] >= f.states.marks[to] {
				f.boundaries = f.boundaries[:len(f.boundaries)-1]
			}
		}
	}
}

func (f *cycleFinder) enter(id objects.ID) {
	f.boundaries = append(f.boundaries, mark(len(f.open)))
	f.open = append(f.open, id)
	f.states.marks[id] = mark(len(f.open))
	f.calls = append(f.calls, cycleCall{id, f.graph.EdgesOf(id).First})
}

func (f *cycleFinder) leave(id objects.ID) {
	f.calls = f.calls[:len(f.calls)-1]
	start := f.boundaries[len(f.boundaries)-1]
	if start+1 != f.states.marks[id] {
		return
	}
	component := f.open[start:]
	for _, member := range component {
		f.states.marks[member] = closed
		if len(component) > 1 {
			f.inCycle.add(member)
		}
	}
	f.open, f.boundaries = f.open[:start], f.boundaries[:len(f.boundaries)-1]
}

func (f *cycleFinder) clear() {
	for id := range objects.ID(f.graph.Len()) {
		if !f.states.isReached(id) {
			f.states.forget(id)
		}
	}
}
