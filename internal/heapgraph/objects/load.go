package objects

import (
	"cmp"
	"fmt"
	"io"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// Limit is how many objects, and how many pointers, a graph may have.
const Limit = 1<<31 - 1

// Load reads a graph, which the caller must close. It reads the file once, so it can keep
// pace with the writer. code and types are where the process had its text and its type descriptors.
// A graph keeps no addresses, so those for [Graph.Asked] must be given here.
func Load(file io.Reader, code, types gobinary.Range, budget Budget, asked ...uint64) (*Graph, error) {
	g := newGraph(budget)
	l := newLoader(g, types)
	var err error
	g.memory.charge(1)
	g.Summary, err = graphfile.Read(stoppable{file, l.mustStop}, l)
	err = cmp.Or(err, l.mustStop())
	if err == nil {
		l.finish()
		err = cmp.Or(l.resolve(code, asked), budget.Err())
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	for _, late := range g.LateEdges {
		g.Outlines[late.From] = 0
	}
	for _, container := range g.Containers {
		g.Outlines[container.Object] = 0
	}
	return g, nil
}

func newGraph(budget Budget) *Graph {
	return &Graph{Budget: budget, memory: memory{budget: budget, mapped: map[uintptr][]byte{}}}
}

func (l *loader) mustStop() error {
	edges := uint64(len(l.ofObjects.edges)) + uint64(len(l.ofRoots.edges))
	if max(uint64(len(l.Outlines)), edges, l.lastWord) > Limit || l.heapBytes > 1<<56 {
		return fmt.Errorf("the heap graph is too large: the limit is %d objects, pointers, and words in one object", Limit)
	}
	return l.Budget.Err()
}

// finish puts the edges of the roots after those of the objects.
func (l *loader) finish() {
	m, all, roots := &l.memory, &l.ofObjects, &l.ofRoots
	l.dropEmptySpan()
	first := uint32(len(all.edges))
	add(m, &l.firstEdge, first)
	copy(extend(m, &all.edges, len(roots.edges)), roots.edges)
	copy(extend(m, &all.places, len(roots.places)), roots.places)
	for _, page := range roots.pages {
		add(m, &all.pages, pageStart{first + page.edge, page.firstWord})
	}
	release(m, &roots.edges)
	release(m, &roots.places)
	release(m, &roots.pages)
	l.firstRootEdge = first

	l.Edges, l.words = trim(m, all.edges), words{places: trim(m, all.places), pages: trim(m, all.pages)}
	l.Outlines, l.firstEdge, l.spans = trim(m, l.Outlines), trim(m, l.firstEdge), trim(m, l.spans)
	l.spanNear, l.types = trim(m, l.spanNear), trim(m, l.types)
}
