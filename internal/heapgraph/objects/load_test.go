package objects

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// randomGraph has enough spans for several resolvers, and enough slots for mapped arrays.
// It also returns the address of each object, and its slots.
func randomGraph(t *testing.T) (file []byte, addresses []uint64, slots [][]graphfile.GraphSlot) {
	const heap, spans, places = 0xc0 << 32, 4 * spansAtOnce, 70
	r := rand.New(rand.NewPCG(1, 0))
	var out bytes.Buffer
	w := graphfile.NewWriter(&out, &graphfile.GraphProgram{WordSize: 8})
	for _, span := range r.Perm(spans) {
		base, mostSlots := heap+uint64(span)*places*testObjectSize, 1+r.Uint64N(4)
		w.Span(base, testObjectSize, places, graphfile.GraphSpanPointers)
		for index := uint64(0); index < places; index += 1 + r.Uint64N(1+uint64(span%3)) {
			w.Object(index, 0)
			var own []graphfile.GraphSlot
			for word := range r.Uint64N(mostSlots + 1) {
				s := graphfile.GraphSlot{Word: word, Target: heap + r.Uint64N(spans*places)*testObjectSize + 8*r.Uint64N(2)}
				if r.IntN(2) == 0 {
					s.Type, s.Length, s.Capacity = r.Uint64N(2), nearOneOf(r, 1, pendingLengths), nearOneOf(r, 1, 1<<shortBits)
				}
				w.Slot(s)
				own = append(own, s)
			}
			w.EndSlots()
			addresses, slots = append(addresses, base+index*testObjectSize), append(slots, own)
		}
		w.EndSpan()
	}
	if err := w.Close(&graphfile.GraphSummary{}); err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), addresses, slots
}

const testObjectSize = 32

func TestEdgesLeadWhereTheirSlotsDid(t *testing.T) {
	file, addresses, slots := randomGraph(t)
	g, err := Load(bytes.NewReader(file), gobinary.Range{}, gobinary.Range{}, Unlimited)
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	idAt := map[uint64]ID{}
	for id, address := range addresses {
		idAt[address] = ID(id)
	}
	for id, own := range slots {
		edges := g.EdgesOf(ID(id))
		if int(edges.End-edges.First) != len(own) {
			t.Fatalf("object %d has the edges %v, want %d", id, edges, len(own))
		}
		for i, s := range own {
			offset := s.Target % testObjectSize
			to, isAllocated := idAt[s.Target-offset]
			want := Detail{offset, s.Type, s.Length, s.Capacity}
			if !isAllocated {
				to, want = None, Detail{}
			}
			if e := g.Edges[edges.First+uint32(i)]; e.To != to || g.Detail(e) != want {
				t.Fatalf("%+v leads to %d with %+v, want %d with %+v", s, e.To, g.Detail(e), to, want)
			}
		}
	}
}

var errRefused = errors.New("refused")

// refusing is a Budget that refuses everything.
type refusing struct{}

func (refusing) Reserve(int64) error { return errRefused }
func (refusing) Err() error          { return errRefused }

// The map of a span's later records is in the Go heap, where memory counts at once.
func TestARefusalKeepsLateObjectsOutOfTheIndex(t *testing.T) {
	for budget, want := range map[Budget]int{Unlimited: 1, refusing{}: 0} {
		l := newLoader(newGraph(budget), gobinary.Range{})
		for index := range uint64(2) {
			l.Span(4096, testObjectSize, 2, 0)
			l.Run(&graphfile.Run{Objects: []graphfile.RunObject{{Index: index}}})
		}
		l.index.build(&l.memory, l.spans)
		if len(l.index.late) != want {
			t.Errorf("%T: got %d late objects, want %d", budget, len(l.index.late), want)
		}
	}
}

// Runs end anywhere, also between the slots of an object.
func TestOutlinesAndPairsSpanRuns(t *testing.T) {
	const heap, descriptor, places, words = 0xc0 << 32, 0x5000, 5000, 32
	r := rand.New(rand.NewPCG(2, 0))
	var file bytes.Buffer
	w := graphfile.NewWriter(&file, &graphfile.GraphProgram{WordSize: 8})
	w.Span(heap, 8*words, places, graphfile.GraphSpanPointers)
	var outlines []Outline
	var types []uint64
	for index := range uint64(places) {
		w.Object(index, 0)
		outline, before := Outline(words), graphfile.GraphSlot{}
		for word, end := r.Uint64N(4), r.Uint64N(1<<r.IntN(6)); word < end; word += 1 + r.Uint64N(2) {
			s, typ := graphfile.GraphSlot{Word: word, Target: [...]uint64{heap, descriptor}[r.IntN(2)]}, uint64(0)
			if s.Target == heap && before.Target == descriptor && before.Word+1 == word {
				typ = descriptor
			}
			w.Slot(s)
			before, types, outline = s, append(types, typ), outline|1<<(outlineSizeBits+word)
			if word >= outlinedWords {
				outline = 0
			}
		}
		w.EndSlots()
		outlines = append(outlines, outline)
	}
	w.EndSpan()
	if err := w.Close(&graphfile.GraphSummary{}); err != nil {
		t.Fatal(err)
	}
	g, err := Load(&file, gobinary.Range{}, gobinary.Range{Start: descriptor, End: descriptor + 1}, Unlimited)
	if err != nil {
		t.Fatal(err)
	}
	defer g.Close()
	if !slices.Equal(g.Outlines, outlines) {
		t.Error("the outlines differ")
	}
	for edge, want := range types {
		if got := g.TypeOf(g.Edges[edge]); got != want {
			t.Fatalf("edge %d has the type %#x, want %#x", edge, got, want)
		}
	}
}
