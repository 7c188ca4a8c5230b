package heapgraph

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/heapdump"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openSelf(t testing.TB) *Program {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs an ELF binary")
	}
	p, release, err := OpenSelf()
	check(t, err)
	t.Cleanup(release)
	return p
}

// ownProcess describes this binary, as if it had been loaded where it was linked.
func ownProcess(p *Program) *graphfile.GraphProgram {
	anchor, _ := p.binary.FunctionAddress(graphfile.GraphAnchorFunction)
	return &graphfile.GraphProgram{WordSize: p.binary.WordSize(), Anchor: anchor, Path: p.Path, BuildID: p.binary.BuildID}
}

// smallGraph has one record of each kind.
func smallGraph(p *Program, process *graphfile.GraphProgram) []byte {
	var file bytes.Buffer
	w := graphfile.NewWriter(&file, process)
	pc, _ := p.binary.FunctionAddress("testing.tRunner")
	typ := uint64(reflect.ValueOf(reflect.TypeFor[testing.T]()).Pointer())
	w.Span(testHeap, 1024, 8, graphfile.GraphSpanPointers|graphfile.GraphSpanTyped|graphfile.GraphSpanHeader)
	for i := range uint64(6) {
		w.Object(i, typ)
		w.Slot(graphfile.GraphSlot{Word: 1 + i, Target: testHeap + 8 + 1024*(i+1)%5, Type: typ, Length: i})
		w.EndSlots()
	}
	w.EndSpan()
	data, _ := p.binary.Globals()
	w.Globals(data.Start, 64)
	w.Slot(graphfile.GraphSlot{Word: 1, Target: testHeap + 8})
	w.EndSlots()
	w.Goroutine(&graphfile.GraphGoroutine{Address: testHeap + 1024, CreatedAt: pc + 9, Status: "select"})
	w.Frame(pc+9, 0x9000, 0x9040, 0)
	w.Slot(graphfile.GraphSlot{Word: 2, Target: 0x9020})
	w.EndSlots()
	w.StackObject(0x9020, 16)
	w.Slot(graphfile.GraphSlot{Word: 1, Target: testHeap + 2056})
	w.EndSlots()
	w.Defer(0, testHeap+3080, pc+9)
	w.Root(graphfile.GraphRoot{Kind: graphfile.GraphRootFinalizer, Object: testHeap + 5128})
	w.Site(&graphfile.GraphSite{ID: 7, Rate: 1, Size: 1024, Stack: []uint64{pc + 9}, Tag: "tag", Labels: []string{"k", "v"}})
	w.Sample(testHeap, 7, 3)
	_ = w.Close(&graphfile.GraphSummary{LiveBytes: 5 << 10})
	return file.Bytes()
}

func ownDump(t *testing.T) []byte {
	t.Helper()
	f, err := os.Create(filepath.Join(t.TempDir(), "dump"))
	check(t, err)
	defer f.Close()
	runtime.GC()
	debug.WriteHeapDump(f.Fd())
	data, err := os.ReadFile(f.Name())
	check(t, err)
	return data
}

type account struct {
	before uint64
	name   *string
	after  [2]uint64
}

var accounts []*account

func TestGraphOfADumpHasNoContents(t *testing.T) {
	const number = 0x5ec2e7_5ec2e7
	secret := strings.ToUpper("a secret text")
	for range 100 {
		accounts = append(accounts, &account{number, new(strings.Repeat(secret, 40)), [2]uint64{number, number}})
	}
	dump, p := ownDump(t), openSelf(t)
	var graph bytes.Buffer
	check(t, heapdump.Convert(&graph, bytes.NewReader(dump), int64(len(dump)), p.binary, heapdump.Facts{}))
	if !bytes.Contains(dump, []byte(secret)) || bytes.Contains(graph.Bytes(), []byte(secret)) {
		t.Error("want the text in the dump, and not in the graph")
	}
	g, err := objects.Load(bytes.NewReader(graph.Bytes()), gobinary.Range{}, gobinary.Range{}, objects.Unlimited)
	check(t, err)
	for _, e := range g.Edges {
		if d := g.Detail(e); d.Type == number || d.Length == number+1 || d.Capacity == number || d.Offset == number {
			t.Fatalf("an edge has the number: %+v", d)
		}
	}
	if len(g.Edges) < 3*len(accounts) {
		t.Errorf("the graph has only %d edges", len(g.Edges))
	}
}

// withChecksum lets a fuzzed graph get past the reader.
func withChecksum(graph []byte) []byte {
	var sum graphfile.GraphChecksum
	sum.Add(graph)
	return binary.LittleEndian.AppendUint64(slices.Clip(graph), uint64(sum.High)<<32|uint64(sum.Low))
}

func FuzzGraph(f *testing.F) {
	p := openSelf(f)
	seed := smallGraph(p, ownProcess(p))
	f.Add(seed[:len(seed)-8])
	f.Fuzz(func(t *testing.T, graph []byte) {
		r, err := Analyze(bytes.NewReader(withChecksum(graph)), p, Options{})
		if err == nil && (r.Named > r.Index.Total.LiveBytes() || r.Index.Total.LiveObjects() > int64(r.Objects)) {
			t.Errorf("%d objects, with %d bytes named, hold %+v", r.Objects, r.Named, r.Index.Total)
		}
	})
}

// smallDump has the records that matter most, as the runtime lays them out.
func smallDump(p *Program) []byte {
	dump := []byte(heapdump.Magic)
	put := func(numbers ...uint64) {
		for _, n := range numbers {
			dump = binary.AppendUvarint(dump, n)
		}
	}
	text := func(s string) { put(uint64(len(s))); dump = append(dump, s...) }
	pointers := string(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, testHeap), testHeap+16))
	const function = "testing.tRunner"
	pc, _ := p.binary.FunctionAddress(function)
	put(6, 0, p.binary.WordSize(), 0, 0)
	text(runtime.GOARCH)
	text(p.binary.GoVersion)
	put(1)
	for i := range uint64(2) {
		put(1, testHeap+16*i)
		text(pointers)
		put(1, 8, 0)
	}
	put(4, testHeap, 0x9000, 1, pc+9, 4, 0, 0, 0)
	text("select")
	put(0, 0, 0, 0, 5, 0x9000, 0, 0)
	text(pointers + pointers)
	put(pc, pc+9, pc+9)
	text(function)
	put(1, 0, 0, 14, 0, 0, 0, pc+9, testHeap, 0, 0, 7, testHeap, 0, 0, 0, 0, 16, 1, 16, 1)
	text(function)
	text("testing.go")
	put(1, 1, 0, 17, testHeap, 1)
	data, bss := p.binary.Globals()
	for kind, r := range []gobinary.Range{data, bss} {
		put(12+uint64(kind), r.Start)
		text(string(make([]byte, r.End-r.Start)))
		put(0)
	}
	put(0)
	return dump
}

func FuzzDump(f *testing.F) {
	p := openSelf(f)
	seed := smallDump(p)
	// The globals are large, and must match the binary, so they stay as they are.
	data, _ := p.binary.Globals()
	globals := bytes.Index(seed, binary.AppendUvarint([]byte{12}, data.Start))
	check(f, heapdump.Convert(io.Discard, bytes.NewReader(seed), int64(len(seed)), p.binary, heapdump.Facts{}))
	f.Add(seed[:globals])
	f.Fuzz(func(_ *testing.T, start []byte) {
		dump := slices.Concat(start, seed[globals:])
		var graph bytes.Buffer
		if heapdump.Convert(&graph, bytes.NewReader(dump), int64(len(dump)), p.binary, heapdump.Facts{}) == nil {
			_, _ = Analyze(bytes.NewReader(graph.Bytes()), p, Options{})
		}
	})
}

// These are for the tests that go through package input, which imports this one.
var OwnProcess, SmallGraph, OwnDump = ownProcess, smallGraph, ownDump
