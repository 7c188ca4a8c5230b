package heapgraph

import (
	"bytes"
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/heapdump"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/names/alloctype"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// With no outlines, and a class below which nothing is shared, each edge is judged by itself.
func TestPrecedentsChangeNothing(t *testing.T) {
	type varied struct {
		accounts []*account
		text     string
		flat     *[3]int
		byName   map[string]*account
		shared   sync.Map
		call     func() *account
	}
	r := rand.New(rand.NewPCG(1, 0))
	all := make([]varied, 2000)
	for i := range all {
		v, a := &all[i], new(account)
		v.accounts = make([]*account, r.IntN(6), 6)
		v.accounts[:6][r.IntN(6)] = a
		v.text, v.flat = fmt.Sprintf("%300d", i)[r.IntN(2)*290:], new([3]int)
		v.byName, v.call = map[string]*account{fmt.Sprint(i): new(account)}, func() *account { return a }
		v.shared.Store(i, &all[r.IntN(len(all))].text)
	}
	syntax, err := parser.ParseFile(token.NewFileSet(), "search.go", nil, parser.ParseComments)
	check(t, err)
	dump, p := ownDump(t), openSelf(t)
	runtime.KeepAlive(all)
	runtime.KeepAlive(syntax)
	var graph bytes.Buffer
	check(t, heapdump.Convert(&graph, bytes.NewReader(dump), int64(len(dump)), p.binary, heapdump.Facts{}))
	process, err := graphfile.ReadProgram(bytes.NewReader(graph.Bytes()))
	check(t, err)
	check(t, p.match(&process))

	run := func(hasPrecedents bool) *search {
		text := p.binary.Text()
		g, err := objects.Load(bytes.NewReader(graph.Bytes()), p.loaded(text.Start, text.End), p.loaded(p.binary.Types()), objects.Unlimited)
		check(t, err)
		t.Cleanup(g.Close)
		sites := newSites(p, g.Sites, new(Options), index.NewBuilder(0))
		s := newSearch(g, p, func(site uint32) *alloctype.Type { return sites.at(site).layout })
		if !hasPrecedents {
			clear(g.Outlines)
			s.unsharedBelow = 1 // the first class
		}
		all := &roots{search: s, program: p, sites: sites, stacks: index.NewBuilder(0)}
		all.takeTiers()
		isFirst := func(p precedent) bool { return p.link != nil && p.before < firstReached }
		isSecond := func(p precedent) bool { return p.before >= firstReached }
		if slices.ContainsFunc(s.precedents[:], isFirst) != hasPrecedents || slices.ContainsFunc(s.precedents[:], isSecond) != hasPrecedents {
			t.Error("want precedents of both kinds in the first search, and none in the other")
		}
		s.unsharedBelow = 0
		all.takeTheRest()
		s.annotate(s.addUp(sites))
		return s
	}
	got, want := run(true), run(false)
	for id := range objects.ID(got.graph.Len()) {
		if got.states.of(id) != want.states.of(id) {
			t.Fatalf("object %d is on %v, and should be on %v", id, got.paths.holder(got.pathOf(id)), want.paths.holder(want.pathOf(id)))
		}
	}
	if !reflect.DeepEqual(got.paths.nodes, want.paths.nodes) {
		t.Error("the paths differ in their facts")
	}
	if !maps.Equal(got.sharers, want.sharers) {
		t.Error("the paths differ in who shares them")
	}
}

func TestEdgesKeepTheirWords(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 0))
	var file bytes.Buffer
	w := graphfile.NewWriter(&file, &graphfile.GraphProgram{WordSize: 8})
	var inObjects, inGlobals []uint64
	slots := func(words []uint64) []uint64 {
		for word, end := r.Uint64N(300), r.Uint64N(1<<r.IntN(14)); word < end; word += 1 + r.Uint64N(1<<r.IntN(10)) {
			w.Slot(graphfile.GraphSlot{Word: word, Target: testHeap})
			words = append(words, word)
		}
		w.EndSlots()
		return words
	}
	for i := range uint64(2000) {
		w.Span(testHeap+i<<20, 1<<16, 3, graphfile.GraphSpanPointers)
		for object := range uint64(3) {
			w.Object(object, 0)
			inObjects = slots(inObjects)
		}
		w.EndSpan()
		if i%300 < 10 {
			w.Globals(0, 1<<16)
			inGlobals = slots(inGlobals)
		}
	}
	check(t, w.Close(&graphfile.GraphSummary{}))
	g, err := objects.Load(bytes.NewReader(file.Bytes()), gobinary.Range{}, gobinary.Range{}, objects.Unlimited)
	check(t, err)
	want := slices.Concat(inObjects, inGlobals)
	if len(g.Edges) != len(want) {
		t.Fatalf("got %d edges, want %d", len(g.Edges), len(want))
	}
	for _, edge := range r.Perm(len(want)) {
		if got := g.Word(uint32(edge)); got != want[edge] {
			t.Fatalf("edge %d is at word %d, want %d", edge, got, want[edge])
		}
	}
}
