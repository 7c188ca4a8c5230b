package graphfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// Errors that [Read] returns or wraps.
var (
	ErrNotGraph = errors.New("not a heap graph")
	ErrCut      = errors.New("the heap graph is cut short: its writer was killed, or the disk was full")
	ErrDamaged  = errors.New("the heap graph is damaged")
)

// Limits that no runtime reaches.
const (
	spanObjectLimit = 1 << 13
	addressLimit    = 1 << 60
	listLimit       = 1 << 16
)

// A Visitor is given the records of a graph in order, as the methods of
// [GraphEncoder] were, but for objects and slots, which come in runs.
type Visitor interface {
	Program(GraphProgram)
	Span(base, size, count, flags uint64)
	Run(*Run)
	Container(GraphContainer) // of the last object or stack object
	Globals(address, size uint64)
	Goroutine(GraphGoroutine)
	Frame(pc, sp, fp, flags uint64)
	StackObject(address, size uint64)
	Defer(address, closure, pc uint64)
	Root(GraphRoot)
	Site(GraphSite)
	Sample(address, site, birth uint64)
	Moved(address uint64)
	LatePointer(address, target, typ uint64)
}

// Read passes a whole graph to v. If it returns an error, what v was given
// cannot be trusted.
func Read(r io.Reader, v Visitor) (GraphSummary, error) {
	d := newDecoder(r)
	v.Program(d.program())
	for d.err == nil {
		if tag := d.number(); tag != GraphTagEnd {
			d.record(tag, v)
		} else if s := d.end(); d.err == nil {
			return s, nil
		}
	}
	return GraphSummary{}, d.err
}

// ReadProgram reads only the start of a graph.
func ReadProgram(r io.Reader) (GraphProgram, error) {
	d := newDecoder(r)
	p := d.program()
	return p, d.err
}

// decoder returns zeros after its first error, and a zero ends every list.
type decoder struct {
	from   io.Reader
	buffer []byte
	at     int // in the buffer
	sum    GraphChecksum
	err    error
	run    Run // the last that the visitor was given

	objectCount, slotCount int // of the next run

	version, wordSize uint64

	afterStackObject      bool
	inGoroutine, hasFrame bool
	history               GraphHistory

	// The arrays behind the buffer and the run. Their sizes spare decodeRun its bounds checks.
	window      window
	objectArray [runLength]RunObject
	slotArray   [runLength]GraphSlot
}

// window has a byte for each uint16.
type window [1 << 16]byte

// padding is zeros after the buffer, which end any numbers that are read past it.
const padding = 16

func newDecoder(r io.Reader) *decoder {
	d := &decoder{from: r}
	d.buffer = d.window[:0]
	return d
}

func (d *decoder) program() GraphProgram {
	if string(d.bytes(len(GraphMagic))) != GraphMagic {
		if d.err == nil || errors.Is(d.err, ErrCut) {
			d.err = ErrNotGraph
		}
		return GraphProgram{}
	}
	d.version = d.number()
	if d.version > GraphVersion {
		d.fail(fmt.Errorf("the heap graph has version %d, and this allocprof reads up to %d: update it", d.version, GraphVersion))
	}
	d.check(d.number() == GraphTagProgram, "it does not start with its program")
	p := GraphProgram{d.number(), d.number(), d.number(), d.number(), d.number(), d.number(), d.text(), d.text(), d.text()}
	d.check(p.WordSize == 4 || p.WordSize == 8, "its words have neither 4 nor 8 bytes")
	d.wordSize = p.WordSize
	return p
}

func (d *decoder) record(tag uint64, v Visitor) {
	afterStackObject := d.afterStackObject
	d.afterStackObject = tag == GraphTagStackObject
	switch tag {
	case GraphTagSpan:
		d.span(v)
	case GraphTagGlobals:
		if address, size := d.extent(); d.err == nil {
			v.Globals(address, size)
			d.slots(v, size)
		}
	case GraphTagGoroutine:
		v.Goroutine(GraphGoroutine{d.number(), d.number(), d.number(), d.number() != 0, d.number(), d.text()})
		d.inGoroutine, d.hasFrame = true, false
	case GraphTagFrame:
		pc := d.number()
		sp, size := d.extent()
		if flags := d.number(); d.check(d.inGoroutine, "a frame has no goroutine") {
			v.Frame(pc, sp, sp+size, flags)
			d.slots(v, addressLimit)
			d.hasFrame = true
		}
	case GraphTagStackObject:
		if address, size := d.extent(); d.check(d.hasFrame, "a stack object has no frame") {
			v.StackObject(address, size)
			d.slots(v, size)
		}
	case GraphTagStackContainer:
		d.container(v, d.number(), afterStackObject)
	case GraphTagDefer:
		if d.check(d.inGoroutine, "a deferred call has no goroutine") {
			v.Defer(d.number(), d.number(), d.number())
		}
	case GraphTagRoot:
		v.Root(GraphRoot{d.number(), d.number(), d.number(), d.number()})
	case GraphTagSite:
		v.Site(d.site())
	case GraphTagSample:
		v.Sample(d.difference(&d.history.Sample), d.number(), d.birth())
	case GraphTagMoved:
		v.Moved(d.difference(&d.history.Moved))
	case GraphTagLatePointer:
		v.LatePointer(d.difference(&d.history.LateAddress), d.difference(&d.history.LateTarget), d.number())
	default:
		d.check(false, "a record is of no known kind")
	}
	d.endRun(v)
}

func (d *decoder) birth() uint64 {
	if d.version < 2 {
		return 0
	}
	return d.difference(&d.history.Birth)
}

func (d *decoder) container(v Visitor, kind uint64, hasObject bool) {
	c := GraphContainer{kind, d.number(), d.number()}
	isKnown := kind == GraphContainerMap || kind == GraphContainerChannel
	if d.check(hasObject && isKnown, "a container has no object, or is of no known kind") {
		d.endRun(v)
		v.Container(c)
	}
}

func (d *decoder) extent() (address, size uint64) {
	address, size = d.number(), d.number()
	d.check(address < addressLimit && size < addressLimit, "an address is out of range")
	return address, size
}

func (d *decoder) site() GraphSite {
	s := GraphSite{ID: d.number(), Rate: d.number(), Size: d.number(), Type: d.number(), Flags: d.number()}
	for n := d.count(listLimit); n > 0 && d.err == nil; n-- {
		s.Stack = append(s.Stack, d.number())
	}
	s.Tag = d.text()
	for n := d.count(listLimit); n > 0 && d.err == nil; n-- {
		s.Labels = append(s.Labels, d.text())
	}
	d.check(len(s.Labels)%2 == 0, "a label has no value")
	return s
}

func (d *decoder) end() GraphSummary {
	s := GraphSummary{
		LiveBytes: d.number(), Duration: d.number(), Pause: d.number(), Stopped: d.number() != 0,
		Allocated: d.number(), Missed: d.number(), Failure: d.text(),
	}
	if d.version >= 2 {
		s.Collection, s.Rate, s.HasLengths = d.number(), d.number(), d.number() != 0
	}
	d.fill(0)
	want := uint64(d.sum.High)<<32 | uint64(d.sum.Low)
	if sum := d.bytes(8); d.err == nil && d.check(binary.LittleEndian.Uint64(sum) == want, "its checksum is wrong") && s.Failure != "" {
		d.fail(fmt.Errorf("the program gave up writing this heap graph: %q", s.Failure))
	}
	return s
}

func (d *decoder) check(sound bool, otherwise string) bool {
	if !sound {
		d.damaged(otherwise)
	}
	return d.err == nil
}

func (d *decoder) damaged(how string) { d.fail(fmt.Errorf("%w: %s", ErrDamaged, how)) }

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err, d.buffer, d.at = err, nil, 0
	}
}

// fill is refill for bytes that the graph must have.
func (d *decoder) fill(n int) bool {
	d.refill(n)
	if len(d.buffer) < n {
		d.fail(ErrCut)
	}
	return d.err == nil
}

// refill drops what has been decoded, and reads until n bytes are at hand or the file ends.
func (d *decoder) refill(n int) {
	if d.err != nil {
		return
	}
	d.sum.Add(d.buffer[:d.at])
	kept := copy(d.buffer, d.buffer[d.at:])
	read, err := io.ReadAtLeast(d.from, d.buffer[kept:cap(d.buffer)-padding], n-kept)
	d.buffer, d.at = d.buffer[:kept+read], 0
	clear(d.buffer[kept+read:][:padding])
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		d.fail(err)
	}
}

func (d *decoder) bytes(n int) []byte {
	if len(d.buffer)-d.at < n && !d.fill(n) {
		return nil
	}
	d.at += n
	return d.buffer[d.at-n : d.at]
}

func (d *decoder) number() uint64 {
	if !d.readAhead() {
		return 0
	}
	n, at := numberAt(&d.window, d.at)
	switch {
	case at-d.at > longestNumber:
		d.damaged("a number is too long")
	case at > len(d.buffer):
		d.fail(ErrCut)
	default:
		d.at = at
		return n
	}
	return 0
}

const (
	longestNumber = binary.MaxVarintLen64
	longestSlot   = 5 * longestNumber
)

// readAhead buffers enough bytes for the longest slot, or the rest of the file. It reports
// false after an error.
func (d *decoder) readAhead() bool {
	if len(d.buffer)-d.at < longestSlot {
		d.refill(longestSlot)
	}
	return d.err == nil
}

// numberAt decodes a varint, and returns where the next one starts. It checks no length:
// the padding ends one that is cut short.
func numberAt(buffer *window, at int) (n uint64, next int) {
	b := buffer[uint16(at)]
	n = uint64(b)
	// Subtracting 1 clears the continuation bit of the byte before, which saves a mask.
	for shift := uint(7); b >= 0x80; shift += 7 {
		at++
		b = buffer[uint16(at)]
		n += (uint64(b) - 1) << (shift % 64)
	}
	return n, at + 1
}

// signed undoes the zigzag encoding.
func signed(n uint64) uint64 { return n>>1 ^ -(n & 1) }

func (d *decoder) difference(last *uint64) uint64 {
	*last += signed(d.number())
	return *last
}

func (d *decoder) count(limit uint64) int {
	if n := d.number(); d.check(n <= limit, "a text or list is too long") {
		return int(n)
	}
	return 0
}

func (d *decoder) text() string { return string(d.bytes(d.count(GraphTextLimit))) }
