package graphfile

// This file is compiled twice: here, and into the hooked runtime with
// "allocprof" before each of its top-level names. So it imports nothing,
// allocates nothing, and starts every top-level name with Graph.

// GraphVersion changes with the layout. The reader opens every earlier one.
// Version 2 added moved objects, late pointers, capacities, containers and births.
const GraphVersion = 2

// GraphMagic opens every graph.
const GraphMagic = "ALLOCGRF"

// A graph is a stream that is written once, front to back:
//
//	GraphMagic, GraphVersion, a program record
//	spans, globals, goroutines, roots, sites, samples, moved objects and late pointers, in any order
//	an end record, and a checksum of 8 bytes
//
// A record is one of these tags and then its fields, in the order in which its
// GraphEncoder method writes them. Numbers are varints, and addresses are those
// of the running program.
const (
	GraphTagProgram = iota + 1
	GraphTagSpan
	GraphTagGlobals
	GraphTagGoroutine
	GraphTagFrame
	GraphTagStackObject
	GraphTagDefer
	GraphTagRoot
	GraphTagSite
	GraphTagSample
	GraphTagEnd
	GraphTagMoved
	GraphTagLatePointer
	GraphTagStackContainer
)

// GraphTextLimit is the length at which a text is cut.
const GraphTextLimit = 4096

// GraphAnchorFunction is in every binary, so its address gives the load address.
const GraphAnchorFunction = "runtime.schedinit"

// GraphProgram identifies the process and its binary.
type GraphProgram struct {
	WordSize           uint64
	Anchor             uint64 // where GraphAnchorFunction was loaded
	TextStart, TextEnd uint64 // tell binaries apart where there is no build id; 0 if unknown
	Pid                uint64
	Time               uint64 // Unix nanoseconds
	Path, BuildID      string // the id is the Go or the GNU one; both may be empty
	GoVersion          string
}

// The bits of a span's flags.
const (
	GraphSpanPointers = 1 << iota // its objects have slots
	GraphSpanTyped                // the allocator keeps each object's type
	GraphSpanHeader               // the first 8 bytes of each object are the allocator's
	GraphSpanYoung                // its objects were made during the walk
)

// GraphSlot is a word that points somewhere. Nil pointers are left out.
type GraphSlot struct {
	// Word counts from the start of the object, with its header; or of the
	// globals, frame or stack object. It rises within each of those.
	Word uint64
	// Target is in the heap, on a stack or in the binary. Word 0 of a heap
	// object or stack object is also written, though it is no pointer to the
	// collector, when it is exactly a function's entry: that is a closure.
	Target uint64
	// Type is set when the word before is no pointer and has been checked to be
	// a type descriptor of the binary, or an itab. It is the address of the
	// concrete type's descriptor, never the itab's.
	Type uint64
	// Length and Capacity are what GraphLength returned, or 0.
	Length, Capacity uint64
}

// The low bits of a slot's first number.
const (
	GraphSlotType = 1 << iota
	GraphSlotLength
	GraphSlotCapacity // since version 2
	GraphSlotBits     = iota
)

// GraphNoWord stands for a word that is a pointer, or is past the object's end.
const GraphNoWord = ^uint64(0)

// GraphPinSize is the smallest object that a short reference is said to pin.
const GraphPinSize = 256

// A word that is no address enters a graph only through GraphLength, GraphMap and
// GraphChannel. Each bounds it by the size of something that it could be counting.

// GraphLength judges the two words after a pointer into the heap, each of which
// may be GraphNoWord. If they have the shape of a slice's, it returns the length
// plus 1, and the capacity. If the first could be the length of a string that
// leaves most of its array unused, it returns that plus 1. Otherwise it returns zeros.
//
// size is that of the object pointed into, and room is its bytes from the target on.
func GraphLength(first, second, size, room, wordSize uint64, hasPointers bool) (length, capacity uint64) {
	elements := room
	if hasPointers {
		elements = room / wordSize
	}
	switch {
	case first <= second && 0 < second && second <= elements:
		return first + 1, second
	case !hasPointers && size >= GraphPinSize && first <= room && first <= size/2:
		return first + 1, 0
	}
	return 0, 0
}

// GraphContainer says that an object has the shape of a map's or a channel's header.
type GraphContainer struct {
	Kind             uint64 // 0 for neither
	Length, Capacity uint64 // a map's capacity is 0
}

// The kinds of container.
const (
	GraphContainerMap = iota + 1
	GraphContainerChannel
)

// The headers of maps and channels, where words have 8 bytes with the lowest first.
const (
	GraphMapSize      = 48
	GraphMapPointers  = 1 << 2 // a bit for each word that is one
	GraphSmallMap     = 8      // the most entries of a map with no directory
	GraphTableEntries = 1024   // the most for each place in a directory

	GraphChannelSize     = 112
	GraphChannelPointers = 1<<2 | 1<<4 | 1<<5 | 1<<8 | 1<<9 | 1<<10 | 1<<11 | 1<<12

	// GraphHeaderPointer is the word that points to the entries or the buffer.
	GraphHeaderPointer = 2
)

// GraphHeader is the first words of an object that may be a container's header.
type GraphHeader [5]uint64

// GraphMap judges an object with a map's size and pointers. room is the bytes of the
// object that it points into, from there on.
func GraphMap(h *GraphHeader, room uint64) GraphContainer {
	entries, tables, depth, shift := h[0], h[3], h[4]&0xff, h[4]>>8&0xff
	isSmall := tables == 0 && depth == 0 && entries <= GraphSmallMap
	hasDirectory := depth < 64 && tables == 1<<depth && shift == 64-depth && tables <= room/8 && entries <= tables*GraphTableEntries
	if h[GraphHeaderPointer] == 0 || !isSmall && !hasDirectory {
		return GraphContainer{}
	}
	return GraphContainer{Kind: GraphContainerMap, Length: entries}
}

// GraphChannel judges an object with a channel's size and pointers. room is as for a map.
func GraphChannel(h *GraphHeader, room uint64) GraphContainer {
	queued, places, elementSize := h[0], h[1], h[3]&0xffff
	if queued > places || elementSize == 0 || places == 0 || places > room/elementSize {
		return GraphContainer{}
	}
	return GraphContainer{Kind: GraphContainerChannel, Length: queued, Capacity: places}
}

// GraphFlatChannel judges an object with no pointers, of a channel's size or more.
// A channel whose buffer needs no scanning has the buffer in the same object. If
// that takes no bytes, the word that would lead to it has its own address.
func GraphFlatChannel(h *GraphHeader, address, size uint64) GraphContainer {
	queued, places, elementSize := h[0], h[1], h[3]&0xffff
	switch buffer := h[GraphHeaderPointer] - address; {
	case buffer == GraphChannelSize:
		return GraphChannel(h, size-GraphChannelSize)
	case buffer == 8*GraphHeaderPointer && size == GraphChannelSize && queued <= places && (places == 0 || elementSize == 0):
		return GraphContainer{Kind: GraphContainerChannel, Length: queued, Capacity: places}
	}
	return GraphContainer{}
}

// GraphGoroutine describes a goroutine that is not dead.
type GraphGoroutine struct {
	Address   uint64 // of its g
	ID        uint64
	CreatedAt uint64 // the return address of its go statement, or 0
	System    bool   // the runtime started it for itself
	Context   uint64 // the closure in g.sched.ctxt, or 0
	Status    string // the wait reason, or "running", "runnable" or "syscall"
}

// The bits of a frame's flags.
const (
	// GraphFrameGuessed says that the frame has no stack map, so its slots are
	// all the words that point to an allocated object or into the stack.
	GraphFrameGuessed = 1 << iota
	// GraphFrameInterrupted says that the pc is not a return address.
	GraphFrameInterrupted
)

// The kinds of root that are neither globals nor on a stack.
const (
	// GraphRootFinalizer keeps alive its function, the Target, and all that its
	// Object points to.
	GraphRootFinalizer = iota + 1
	// GraphRootQueued is an object, function or argument whose finalizer or
	// cleanup is waiting to run.
	GraphRootQueued
	// GraphRootCleanup is the function or argument of a cleanup of Object.
	GraphRootCleanup
	// GraphRootWeakHandle is the cell behind the weak pointers to Object.
	GraphRootWeakHandle
	// GraphRootRuntime is anything else, such as a processor's tiny block.
	GraphRootRuntime
)

// GraphRoot is a root of one of those kinds.
type GraphRoot struct {
	Kind, Target uint64
	Object       uint64 // or 0
	Type         uint64 // for a finalizer, the descriptor of the pointer to Object; or 0
}

// GraphSite is where sampled objects were allocated.
type GraphSite struct {
	ID         uint64 // any number that no other site has
	Rate       uint64 // the mean distance between samples, in bytes; 0 if unknown
	Size, Type uint64 // Type is the descriptor that the allocator was passed; either may be 0
	Flags      uint64
	Stack      []uint64 // return addresses, leaf first
	Tag        string
	Labels     []string // keys and values in turn
}

// The bits of GraphSite.Flags. The first three are those of a table's site.
const (
	GraphSiteCut      = 1 << iota // the stack stops short of its root
	GraphSiteExpanded             // it has an address for each inlined call already
	GraphSiteOverflow             // it stands for every stack that found no room
	GraphSiteByLine               // each address is on the right line, but may not be the call
)

// GraphSummary says how the walk went.
type GraphSummary struct {
	LiveBytes uint64 // the runtime's live heap at its last collection; 0 if unknown
	Duration  uint64 // nanoseconds for the whole graph
	Pause     uint64 // nanoseconds of the longest stop of the whole program; 0 if unknown
	Stopped   bool   // the program was stopped throughout, so nothing moved
	Allocated uint64 // bytes that the program allocated during the walk
	Missed    uint64 // goroutines whose stacks could not be read
	Failure   string // why the walk was given up; the reader refuses such a graph

	// Since version 2:

	Collection uint64 // how many GCs had begun; 0 if unknown
	Rate       uint64 // as in a site, for one that is sampled as most are
	HasLengths bool   // the writer looked for capacities and containers
}

// GraphHistory holds what the next slot is written as a difference from. The
// same word of neighbouring objects tends to point to neighbouring objects.
type GraphHistory struct {
	Targets, Types     [8]uint64 // by Word, modulo 8
	ObjectType, Sample uint64

	Moved, LateAddress, LateTarget, Birth uint64
}

// GraphChecksum is Fletcher's sum of bytes, with 32-bit halves.
type GraphChecksum struct{ Low, High uint32 }

// Add takes in the next bytes.
func (c *GraphChecksum) Add(data []byte) {
	low, high := c.Low, c.High
	// Eight at a time: a product's top 16 bits are a weighted sum of four bytes.
	for ; len(data) >= 8; data = data[8:] {
		word := uint64(data[0]) | uint64(data[1])<<8 | uint64(data[2])<<16 | uint64(data[3])<<24 |
			uint64(data[4])<<32 | uint64(data[5])<<40 | uint64(data[6])<<48 | uint64(data[7])<<56
		even, odd := word&0x00ff00ff00ff00ff, word>>8&0x00ff00ff00ff00ff
		high += 8*low + uint32((even*0x0008000600040002+odd*0x0007000500030001)>>48)
		low += uint32((even + odd) * 0x0001000100010001 >> 48)
	}
	for _, b := range data {
		low += uint32(b)
		high += low
	}
	c.Low, c.High = low, high
}

// GraphEncoder writes a graph. Set Buffer and Write, then call Begin.
type GraphEncoder struct {
	Buffer []byte            // 64 bytes or more
	Write  func([]byte) bool // reports whether all was written
	Failed bool              // a Write failed, and there will be no other

	used                int
	nextIndex, nextWord uint64
	spanIsTyped         bool
	history             GraphHistory
	sum                 GraphChecksum
}

// Begin opens the graph.
func (e *GraphEncoder) Begin(p *GraphProgram) {
	e.raw(GraphMagic)
	e.numbers(GraphVersion, GraphTagProgram, p.WordSize, p.Anchor, p.TextStart, p.TextEnd, p.Pid, p.Time)
	e.text(p.Path)
	e.text(p.BuildID)
	e.text(p.GoVersion)
}

// Span starts a run of count places for objects of one size. Call Object for
// each that is allocated, in order, and then EndSpan. A span may be started
// again, any number of times, for other objects. Different spans do not overlap.
func (e *GraphEncoder) Span(base, size, count, flags uint64) {
	e.numbers(GraphTagSpan, base, size, count, flags)
	e.nextIndex, e.spanIsTyped = 0, flags&GraphSpanTyped != 0
}

// Object adds the object at an index of the span. typ, which may be 0, is kept
// in a typed span only. In a span with pointers, slots and EndSlots follow.
func (e *GraphEncoder) Object(index, typ uint64) {
	used := e.put(e.Buffer, e.used, (index-e.nextIndex+1)<<1)
	e.nextIndex = index + 1
	if e.spanIsTyped {
		used = e.put(e.Buffer, used, e.change(typ, &e.history.ObjectType))
	}
	e.advance(used)
}

// Container says that the last object is one. It follows that object's slots, within
// its span. In version 1, the number that starts an object had no bit to tell them apart.
func (e *GraphEncoder) Container(c GraphContainer) { e.numbers(c.Kind<<1|1, c.Length, c.Capacity) }

// EndSpan ends the objects of a span.
func (e *GraphEncoder) EndSpan() { e.number(0) }

// Pointer adds a slot to the last object, globals, frame or stack object. It takes the
// fields of a GraphSlot, which is too large to stay in registers.
func (e *GraphEncoder) Pointer(word, target, typ, length, capacity uint64) {
	head := (word - e.nextWord + 1) << GraphSlotBits
	e.nextWord = word + 1
	if typ != 0 {
		head |= GraphSlotType
	}
	if length != 0 {
		head |= GraphSlotLength
	}
	if capacity != 0 {
		head |= GraphSlotCapacity
	}
	buffer := e.Buffer
	used := e.put(buffer, e.put(buffer, e.used, head), e.change(target, &e.history.Targets[word%8]))
	if typ != 0 {
		used = e.put(buffer, used, e.change(typ, &e.history.Types[word%8]))
	}
	if length != 0 {
		used = e.put(buffer, used, length)
	}
	if capacity != 0 {
		used = e.put(buffer, used, capacity)
	}
	e.advance(used)
}

// EndSlots ends a list of slots, even an empty one.
func (e *GraphEncoder) EndSlots() {
	e.Buffer[e.used] = 0
	e.used, e.nextWord = e.used+1, 0
}

// Globals starts the data or bss of a module. Slots and EndSlots follow.
func (e *GraphEncoder) Globals(address, size uint64) { e.numbers(GraphTagGlobals, address, size) }

// Goroutine starts a goroutine. Its frames follow, innermost first, and its
// deferred calls.
func (e *GraphEncoder) Goroutine(g *GraphGoroutine) {
	e.numbers(GraphTagGoroutine, g.Address, g.ID, g.CreatedAt, e.bit(g.System), g.Context)
	e.text(g.Status)
}

// Frame starts a physical frame, which runs from sp to fp. Its live slots and
// EndSlots follow. Words count from sp, and its arguments lie past fp.
func (e *GraphEncoder) Frame(pc, sp, fp, flags uint64) {
	e.numbers(GraphTagFrame, pc, sp, fp-sp, flags)
}

// StackObject starts a variable of the last frame whose address is taken. Slots
// and EndSlots follow. It counts only if a live slot points into it, so a writer
// need not know that. A dead one holds junk: write only the slots that point to
// an allocated object or into the stack.
func (e *GraphEncoder) StackObject(address, size uint64) {
	e.numbers(GraphTagStackObject, address, size)
}

// StackContainer is Container for the last stack object, whose slots it must follow.
func (e *GraphEncoder) StackContainer(c GraphContainer) {
	e.numbers(GraphTagStackContainer, c.Kind, c.Length, c.Capacity)
}

// Defer adds a deferred call of the last goroutine: its record, which may be on
// the stack, its closure, and the return address of its defer statement.
func (e *GraphEncoder) Defer(address, closure, pc uint64) {
	e.numbers(GraphTagDefer, address, closure, pc)
}

// Root adds a root.
func (e *GraphEncoder) Root(r GraphRoot) { e.numbers(GraphTagRoot, r.Kind, r.Target, r.Object, r.Type) }

// Site adds a site, before or after its samples.
func (e *GraphEncoder) Site(s *GraphSite) {
	e.numbers(GraphTagSite, s.ID, s.Rate, s.Size, s.Type, s.Flags, uint64(len(s.Stack)))
	e.numbers(s.Stack...)
	e.text(s.Tag)
	e.number(uint64(len(s.Labels)))
	for _, label := range s.Labels {
		e.text(label)
	}
}

// Sample says that the object around address was allocated at a site. It must
// not come between Span and EndSpan. birth is the first GC to begin after that,
// counting from 1, or 0 if it is not known.
func (e *GraphEncoder) Sample(address, site, birth uint64) {
	e.number(GraphTagSample)
	e.number(e.change(address, &e.history.Sample))
	e.number(site)
	e.number(e.change(birth, &e.history.Birth))
}

// Moved says that a pointer to an object was stored or overwritten during the
// walk. The object is older than the walk, so it was live when that began, even if
// no record points to it.
func (e *GraphEncoder) Moved(address uint64) {
	e.numbers(GraphTagMoved, e.change(address, &e.history.Moved))
}

// LatePointer says that the word at address, in a heap object, pointed to a moved
// or young object some time after its own object was written. typ is as in a slot.
func (e *GraphEncoder) LatePointer(address, target, typ uint64) {
	e.numbers(GraphTagLatePointer, e.change(address, &e.history.LateAddress), e.change(target, &e.history.LateTarget), typ)
}

// End closes the graph, and reports whether all of it was written.
func (e *GraphEncoder) End(s *GraphSummary) bool {
	e.numbers(GraphTagEnd, s.LiveBytes, s.Duration, s.Pause, e.bit(s.Stopped), s.Allocated, s.Missed)
	e.text(s.Failure)
	e.numbers(s.Collection, s.Rate, e.bit(s.HasLengths))
	e.Flush()
	sum := uint64(e.sum.High)<<32 | uint64(e.sum.Low)
	for ; e.used < 8; e.used++ {
		e.Buffer[e.used] = byte(sum >> (8 * e.used))
	}
	e.Flush()
	return !e.Failed
}

// Flush writes what the buffer holds.
//
//go:noinline
func (e *GraphEncoder) Flush() {
	e.sum.Add(e.Buffer[:e.used])
	e.Failed = e.Failed || !e.Write(e.Buffer[:e.used])
	e.used = 0
}

// advance ends each write. It leaves room for the end of a list and five more numbers.
func (e *GraphEncoder) advance(used int) {
	e.used = used
	if len(e.Buffer)-used <= 50 {
		e.Flush()
	}
}

// put writes a number at an offset in the buffer, and returns the next offset.
// Unlike number, it is inlined.
func (*GraphEncoder) put(buffer []byte, at int, n uint64) int {
	for ; n >= 0x80; n >>= 7 {
		buffer[at] = byte(n) | 0x80
		at++
	}
	buffer[at] = byte(n)
	return at + 1
}

func (e *GraphEncoder) number(n uint64) { e.advance(e.put(e.Buffer, e.used, n)) }

func (e *GraphEncoder) numbers(list ...uint64) {
	for _, n := range list {
		e.number(n)
	}
}

// change returns n - *last with its sign in the lowest bit, and remembers n.
func (*GraphEncoder) change(n uint64, last *uint64) uint64 {
	change := int64(n - *last)
	*last = n
	return uint64(change<<1 ^ change>>63)
}

func (*GraphEncoder) bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (e *GraphEncoder) text(s string) {
	s = s[:min(len(s), GraphTextLimit)]
	e.number(uint64(len(s)))
	e.raw(s)
}

func (e *GraphEncoder) raw(s string) {
	for s != "" {
		n := copy(e.Buffer[e.used:], s)
		e.advance(e.used + n)
		s = s[n:]
	}
}
