package index

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// add counts one live object, with a stack given leaf first.
func add(b *Builder, functions string, a Attributes, size int64) RowID {
	var stack []uint32
	for function := range strings.FieldsSeq(functions) {
		stack = append(stack, b.Frame(Frame{Function: function}))
	}
	row := b.Row(stack, a, size)
	b.Add(row, Sum{Stats: Stats{Allocs: 1, AllocBytes: size}})
	return row
}

func describe(x *Index) string {
	var entries []string
	for _, e := range x.Entries() {
		var words []string
		for _, frame := range e.ShownStack() {
			words = append(words, x.Frames[frame].Name())
		}
		entries = append(entries, fmt.Sprint(words, e.Type, e.LabelPairs(), x.Stats(e).LiveBytes()))
	}
	return strings.Join(entries, "; ")
}

func TestWhatTellsEntriesApart(t *testing.T) {
	b := NewBuilder(0)
	for range 2 {
		for i, a := range []Attributes{
			{}, {Type: "T"}, {Tag: "T"}, {Labels: map[string]string{"k": "v"}}, {Labels: map[string]string{"v": "k"}},
			{OffHeap: true}, {Truncated: true}, {Overflow: true},
		} {
			expect(t, fmt.Sprint("the row of ", a), add(b, "f", a, 8), RowID(i))
		}
	}
	expect(t, "no labels are an empty set", add(b, "f", Attributes{Labels: map[string]string{}}, 8), 0)
	expect(t, "another caller", add(b, "f g", Attributes{}, 8), 8)
	expect(t, "another size", add(b, "f", Attributes{}, 16), 9)
	expect(t, "which is no new entry", b.Index().Len(), 9)
	expect(t, "but adds to the first", b.Index().Stats(b.Index().Entry(0)), Stats{Allocs: 4, AllocBytes: 40})
}

func TestDetailGoesByDegrees(t *testing.T) {
	b := NewBuilder(4)
	labelled := Attributes{Type: "T", Labels: map[string]string{"k": "v"}}
	for _, stack := range []string{"f a", "f b", "f c", "f d", "f e", "f g", "leak h", "f a", "f d"} {
		add(b, stack, labelled, 1)
	}
	expect(t, "entries", describe(b.Index()), "[f a]T[k v] 2; [f b]T[k v] 1; [f c]T[k v] 1; [f d]T[(folded) (folded)] 2; [f (overflow)]T[] 2; [leak (overflow)]T[] 1")

	for i := range 2 * overflowLines {
		add(b, fmt.Sprint("line", i), labelled, 1)
	}
	x := b.Index()
	expect(t, "entries at most", x.Len(), 4+overflowLines+1)
	expect(t, "total", x.Total.Allocs, 9+2*overflowLines)
	groups, _ := x.Group(ByType, Ranking{})
	expect(t, "by type", fmt.Sprint(groups[0].Name, groups[0].Flat.Allocs, groups[1].Name, groups[1].Flat.Allocs), "T4103(overflow)4098")
}

func TestACloneOutlastsItsBuilder(t *testing.T) {
	b := NewBuilder(0)
	add(b, "f", Attributes{}, 8)
	clone := b.Index().Clone()
	b.Zero()
	add(b, "f", Attributes{}, 16)
	add(b, "g", Attributes{}, 32)
	expect(t, "the clone", describe(clone), "[f][] 8")
	expect(t, "the builder", describe(b.Index()), "[f][] 16; [g][] 32")
}

func TestTopIsTheStartOfAFullSort(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := NewBuilder(0)
		for range 1 + random.IntN(200) {
			add(b, fmt.Sprint(random.IntN(9), random.IntN(9)), Attributes{}, 1+random.Int64N(4))
		}
		x, n := b.Index(), 1+random.IntN(90)
		all, top := x.Top(0, AllocObjects), x.Top(n, AllocObjects)
		expect(t, "entries", top.Len(), min(n, x.Len()))
		expect(t, "the start", strings.HasPrefix(describe(all), describe(top)), true)
		var total Stats
		whole := top.Whole()
		for _, e := range whole.Entries() {
			total.Add(whole.Stats(e))
		}
		expect(t, "with the rest", total, x.Total)
	}
}

func TestTheShareOfCutStacksOutlastsTop(t *testing.T) {
	b := NewBuilder(0)
	add(b, "whole", Attributes{}, 50)
	add(b, "deep", Attributes{Truncated: true}, 30)
	add(b, "deeper", Attributes{Truncated: true}, 20)
	for n := range 3 {
		caveats := b.Index().Top(n, InuseSpace).Caveats()
		if len(caveats) != 1 || !strings.HasPrefix(caveats[0], "Deep stacks are cut for 50.0% of live and 50.0% of allocated bytes") {
			t.Errorf("the top %d say %q", n, caveats)
		}
	}
}

func TestEstimatesAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		live := random.Int64N(3)
		o := Observed{Size: 1 + random.Int64N(5000), Rate: 4096, Frees: random.Int64N(3), Recent: random.Int64N(3)}
		o.Allocs = live + o.Frees + o.Recent
		s := o.Estimate()
		expect(t, "no live without a live sample", s.LiveBytes() > 0, live > 0)
		expect(t, "nor recent", s.RecentBytes > 0, o.Recent > 0)
		expect(t, "nor frees", s.FreeBytes > 0, o.Frees > 0)
	}
}

func TestPackageOf(t *testing.T) {
	for function, want := range map[string]string{
		"main.f":                           "main",
		"net/http.(*conn).serve.func1":     "net/http",
		"example.com/a.F[example.com/b.T]": "example.com/a",
		"gopkg.in/yaml%2ev3.Marshal":       "gopkg.in/yaml.v3",
		"malloc":                           UnknownName,
		"":                                 UnknownName,
	} {
		expect(t, function, packageOf(function), want)
	}
}
