package self

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"math"
	"math/bits"
	"os"

	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/procmem"
	"github.com/allocprof/allocprof/internal/hooks/graphwriter"
)

// Lengths has the length of everything in the heap or the globals that has the shape of a
// slice, a map or a channel, garbage included.
type Lengths []length

// length is a word of a container's header. While the word at guardAt keeps its value, the
// header is taken to be the same: that is a slice's array, a map's seed or a channel's capacity.
type length struct {
	at, value, most, guardAt, guard uint64
	isGlobal                        bool
}

const wordSize = bits.UintSize / 8

// ReadLengths names nothing, and so takes a small part of the time that [Holders] does.
func ReadLengths(ctx context.Context) (lengths Lengths, err error) {
	err = Work(ctx, func(ctx context.Context) error {
		graph, err := graphfile.Scratch()
		if err != nil {
			return err
		}
		defer graph.Close()
		if err := writeGraph(ctx, graph, true); err != nil {
			return err
		}
		reader := new(lengthReader)
		_, err = graphfile.Read(io.NewSectionReader(graph, 0, math.MaxInt64), reader)
		lengths = reader.lengths
		return err
	})
	// Read the values now, since the reader's own buffers were still growing when the graph was written.
	for i := range lengths {
		l := &lengths[i]
		l.value, l.guard = wordAt(l.at), wordAt(l.guardAt)
	}
	return lengths, failed(err)
}

// writeGraph writes one that has no samples on the hooked build. With onlyLengths it may lack more.
func writeGraph(ctx context.Context, graph *os.File, onlyLengths bool) error {
	if IsPlain() {
		_, err := writePlainGraph(ctx, graph, onlyLengths)
		return err
	}
	return writeUntilDone(ctx, graph, func() error { return graphwriter.Write(graph, 0) })
}

// Gain is a container that has more elements than it had.
type Gain struct {
	Length int64
	// Address is that of its header. For a slice that is a global, it is that of its array,
	// which may be a global too.
	Address  uint64
	IsGlobal bool
}

// ThatGained returns those that have gained so many elements or more. It reads their
// words again, and no graph.
func (all Lengths) ThatGained(least int) (gains []Gain) {
	for _, l := range all {
		now := wordAt(l.at)
		if l.value < now && now <= l.most && now-l.value >= uint64(least) && wordAt(l.guardAt) == l.guard {
			g := Gain{Length: int64(now), Address: l.at, IsGlobal: l.isGlobal}
			if l.isGlobal {
				g.Address = l.guard
			}
			gains = append(gains, g)
		}
	}
	return gains
}

// wordAt returns 0 where there is no memory.
func wordAt(address uint64) uint64 {
	var word [8]byte
	_, _ = procmem.Self{}.ReadAt(word[:wordSize], int64(address))
	return binary.LittleEndian.Uint64(word[:])
}

// lengthReader is a [graphfile.Visitor].
type lengthReader struct {
	lengths              Lengths
	spanBase, objectSize uint64
	address              uint64 // of what the next slots are in, or 0 on a stack, which may move
	inGlobals            bool
}

func (r *lengthReader) Span(base, size, _, _ uint64) { r.spanBase, r.objectSize = base, size }
func (r *lengthReader) Run(run *graphfile.Run)       { run.Each(r.object, r.slot) }
func (r *lengthReader) object(index, _ uint64) {
	r.address, r.inGlobals = r.spanBase+index*r.objectSize, false
}
func (r *lengthReader) Globals(address, _ uint64) { r.address, r.inGlobals = address, true }
func (r *lengthReader) Frame(_, _, _, _ uint64)   { r.address = 0 }
func (r *lengthReader) StackObject(_, _ uint64)   { r.address = 0 }

func (r *lengthReader) slot(s graphfile.GraphSlot) {
	if r.address != 0 && s.Capacity > 0 {
		header := r.address + s.Word*wordSize
		r.lengths = append(r.lengths, length{at: header + wordSize, most: s.Capacity, guardAt: header, isGlobal: r.inGlobals})
	}
}

func (r *lengthReader) Container(c graphfile.GraphContainer) {
	if r.address != 0 {
		r.lengths = append(r.lengths, length{at: r.address, most: cmp.Or(c.Capacity, math.MaxInt32), guardAt: r.address + wordSize})
	}
}

func (*lengthReader) Program(graphfile.GraphProgram)     {}
func (*lengthReader) Goroutine(graphfile.GraphGoroutine) {}
func (*lengthReader) Defer(_, _, _ uint64)               {}
func (*lengthReader) Root(graphfile.GraphRoot)           {}
func (*lengthReader) Site(graphfile.GraphSite)           {}
func (*lengthReader) Sample(_, _, _ uint64)              {}
func (*lengthReader) Moved(uint64)                       {}
func (*lengthReader) LatePointer(_, _, _ uint64)         {}
