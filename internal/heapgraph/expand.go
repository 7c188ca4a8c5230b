package heapgraph

import (
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/model"
)

// This file is the search's inner loop. It sees every edge, and passes to [search.follow]
// only those that have no precedent.

const (
	batchLen        = 64
	prefetchedEdges = 8 // of each object in a batch
	edgesAtOnce     = batchLen * prefetchedEdges
)

// expandAll empties the queue, unless the search must stop.
func (s *search) expandAll() {
	s.expandBatch(nil)
	for !s.mustStop(0) {
		batch := s.queue.take(s.batch[:])
		if len(batch) == 0 {
			return
		}
		s.prefetch(batch)
		s.expandBatch(batch)
	}
}

// expandBatch follows each visit with the inner ones that come of it.
func (s *search) expandBatch(batch []visit) {
	for {
		taken, v, edge := s.repeatPrecedents(batch)
		if v.object == objects.None {
			return
		}
		batch = batch[taken:]
		s.expandFrom(v, edge)
	}
}

// repeatPrecedents is expand for most of a large heap: small objects whose edges all have precedents.
// It calls nothing, so its variables stay in registers. It returns the first visit that needs more,
// or one of no object, with the edge that it came to and how many it took from the batch.
func (s *search) repeatPrecedents(batch []visit) (taken int, v visit, edge uint32) {
	for g := s.graph; ; {
		if last := len(s.inner) - 1; last >= 0 {
			v, s.inner = s.inner[last], s.inner[:last]
		} else if taken < len(batch) {
			v, taken = batch[taken], taken+1
		} else {
			return taken, visit{object: objects.None}, 0
		}
		edges := g.EdgesOf(v.object)
		if v.start|v.length != 0 || s.hasLateEdges(v.object) {
			return taken, v, edges.First
		}
		links := s.classes[s.states.of(v.object).class].byWord
		s.unchecked += edges.End - edges.First
		for edge = edges.First; edge < edges.End; edge++ {
			e, word := g.Edges[edge], g.NearWord(edge)
			if word >= len(links) || links[word] == nil || links[word].isCounted {
				return taken, v, edge
			}
			if e.To == objects.None {
				continue
			}
			before := &s.states.marks[e.To]
			p := s.precedentFor(links[word], e, *before)
			if !p.isFor(links[word], e, *before) {
				return taken, v, edge
			}
			switch {
			case p.next == never:
			case p.next == atOnce && len(s.inner) < cap(s.inner):
				s.inner = s.inner[:len(s.inner)+1]
				s.inner[len(s.inner)-1] = visit{object: e.To, start: uint32(p.start)}
			case p.next == atOnce || p.start != 0 || !s.queue.tryPush(e.To):
				return taken, v, edge
			}
			*before = p.after
			if p.capacity != 0 {
				p.countSlice()
			}
		}
	}
}

// prefetch touches the memory that expanding the batch will read, in loops so short that
// their cache misses overlap.
func (s *search) prefetch(batch []visit) {
	for i := range batch {
		s.batchEdges[i%batchLen] = s.graph.EdgesOf(batch[i].object)
		s.prefetched += s.states.marks[batch[i].object]
	}
	objects.PrefetchTargets(s.states.marks, s.graph.Edges, s.batchEdges[:len(batch)], prefetchedEdges)
}

func (s *search) expand(v visit) { s.expandFrom(v, s.graph.EdgesOf(v.object).First) }

// expandFrom follows an object's edges, from one of them on.
func (s *search) expandFrom(v visit, edge uint32) {
	c, edges := s.classes[s.states.of(v.object).class], objects.Edges{First: edge, End: s.graph.EdgesOf(v.object).End}
	if s.hasLateEdges(v.object) {
		s.postponeLate(v, c)
	}
	// Words in use are those from the start, up to so many.
	stride, inUse := c.shape.stride, uint64(objects.Limit)
	if stride != 0 && v.length != 0 {
		inUse = uint64(v.length-1) * stride
	}
	for first := edges.First; first < edges.End; first += edgesAtOnce {
		end := min(first+edgesAtOnce, edges.End)
		if s.mustStop(end - first) {
			return
		}
		if end-first > prefetchedEdges {
			objects.PrefetchTargets(s.states.marks, s.graph.Edges, []objects.Edges{{First: first, End: end}}, edgesAtOnce)
		}
		for i := first; i < end; i++ {
			e, word := s.graph.Edges[i], s.graph.Word(i)-uint64(v.start)
			var l *link
			if word < inUse {
				if stride == 1 {
					word = 0
				} else if word >= stride && stride != 0 {
					word = uint64(uint32(word) % uint32(stride))
				}
				if word < uint64(len(c.byWord)) {
					l = c.byWord[word]
				}
			}
			if l == nil || l.isCounted {
				l = s.meet(v, c, i)
			} else if at := s.graph.NearWord(i); at < linkedWords && v.start == 0 && (at >= len(c.byWord) || c.byWord[at] == nil) {
				*placeAt(&c.byWord, at) = l // so that repeatPrecedents finds it in later elements too
			}
			if e.To == objects.None {
				continue
			}
			before := s.states.marks[e.To]
			p := s.precedentFor(l, e, before)
			if !p.isFor(l, e, before) {
				s.follow(reference{s.withTypeOf(l, i), i})
				continue
			}
			s.states.marks[e.To] = p.after
			if p.capacity != 0 {
				p.countSlice()
			}
			if p.next != never {
				s.schedule(visit{object: e.To, start: uint32(p.start)}, p.next)
			}
		}
	}
}

// meet finds the declared link of an edge, and counts the arrays and the map entry that it lies
// in. It returns nil for an edge that leads to no object and counts for nothing.
func (s *search) meet(v visit, c *class, edge uint32) *link {
	sh, to, at := c.shape, s.graph.Edges[edge].To, s.graph.Word(edge)
	if to == objects.None && sh.form != formMapGroups && !sh.hasArrays {
		return nil
	}
	word, r := s.locate(sh, uint64(v.start), uint64(v.length), at)
	if r != inUse && (s.graph.HasMoved(to) || s.graph.IsYoung(to)) {
		r = inUse // the slice and its array were read at different times
	}
	l := s.declaredLink(c, word, r)
	if l.arrays != nil {
		s.countArrays(l, word, position{v.object, at * s.shapes.wordSize})
	}
	if l.slot.countsEntry {
		s.countEntry(c, l.slot)
	}
	return l
}

func (s *search) countEntry(c *class, sl *slot) {
	path := s.paths.nodes[c.path]
	path.Entries++
	if sl.mayBeNil {
		path.Flags |= model.StepMoreEntries
	}
}

func (s *search) postponeLate(v visit, c *class) {
	for _, late := range s.lateEdgesOf(v.object) {
		if e := s.graph.Edges[late.Edge]; e.To != objects.None && !s.states.isReached(e.To) {
			word, _ := s.locate(c.shape, uint64(v.start), 0, uint64(late.Word))
			s.late.push(reference{s.linkAt(c, word, inUse, late.Edge), late.Edge})
		}
	}
}

// hasLateEdges spares a graph with none the cache miss.
func (s *search) hasLateEdges(id objects.ID) bool {
	return len(s.graph.LateEdges) > 0 && s.hasLate.has(id)
}

func (s *search) lateEdgesOf(id objects.ID) []objects.LateEdge {
	if !s.hasLateEdges(id) {
		return nil
	}
	return s.graph.LateEdgesOf(id)
}
