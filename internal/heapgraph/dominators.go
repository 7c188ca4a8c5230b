package heapgraph

import "github.com/allocprof/allocprof/internal/heapgraph/objects"

// share notes another route to an object.
func (s *search) share(id objects.ID, st state, by *link) {
	other := s.classAfter(by).path
	if dominator := s.paths.common(st.dominator, other); dominator != st.dominator {
		// The first step that differs says who else it is.
		for other != dominator && s.paths.nodes[other].parent != dominator {
			other = s.paths.nodes[other].parent
		}
		s.states.set(id, state{st.class, dominator})
		if other != dominator {
			s.sharers[[2]pathID{s.classes[st.class].path, other}]++
		}
	}
}

// propagateDominators passes each shortened dominator on to all that its object leads to. A
// dominator shortens at most depthLimit times, so the work is linear.
func (s *search) propagateDominators() {
	var pending []objects.ID
	done := newBitset(s.graph, s.graph.Len())
	spread := func(dominator pathID, edge uint32) {
		to := s.graph.Edges[edge].To
		if to == objects.None || s.weakEdges.has(edge) || s.owned.has(to) {
			return
		}
		st := s.states.of(to)
		if shorter := s.paths.common(st.dominator, dominator); shorter != st.dominator {
			s.states.set(to, state{st.class, shorter})
			pending = append(pending, to)
		}
	}
	// A state that is made from here on is that of an object that is done.
	isShortened := make([]bool, len(s.states.all))
	for i, st := range s.states.all {
		isShortened[i] = st.dominator != s.classes[st.class].path
	}
	for id, m := range s.states.marks {
		if number := uint(m - firstReached); number >= uint(len(isShortened)) || !isShortened[number] || done.has(objects.ID(id)) {
			continue
		}
		for pending = append(pending, objects.ID(id)); len(pending) > 0; {
			from := pending[len(pending)-1]
			pending = pending[:len(pending)-1]
			done.add(from)
			dominator, edges := s.states.of(from).dominator, s.graph.EdgesOf(from)
			for i := edges.First; i < edges.End; i++ {
				spread(dominator, i)
			}
			for _, late := range s.lateEdgesOf(from) {
				spread(dominator, late.Edge)
			}
		}
	}
}
