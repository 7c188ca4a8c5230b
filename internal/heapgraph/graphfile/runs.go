package graphfile

import (
	"cmp"
	"slices"
)

// Run is some objects of the last span, and the slots among them. A heap has so many
// of both that a call for each would take most of a reading.
//
// A slot belongs to the last object, globals, frame or stack object before it, which
// may be in an earlier run. It lies within that, unless it is a frame.
type Run struct {
	Objects []RunObject
	Slots   []GraphSlot
}

// RunObject is an object as [GraphEncoder.Object] took it.
type RunObject struct {
	Index, Type uint64
	FirstSlot   int // how many of the run's come before it
}

// runLength bounds both the objects and the slots of a run, so that it fits in the L1 cache.
const runLength = 256

func (d *decoder) endRun(v Visitor) {
	if d.objectCount+d.slotCount > 0 && d.err == nil {
		d.run = Run{d.objectArray[:d.objectCount], d.slotArray[:d.slotCount]}
		v.Run(&d.run)
	}
	d.objectCount, d.slotCount = 0, 0
}

func (d *decoder) span(v Visitor) {
	base, size := d.extent()
	count, flags := d.number(), d.number()
	if !d.check(size >= 8 && count > 0 && count <= spanObjectLimit && size <= addressLimit/count, "a span has an impossible size") {
		return
	}
	v.Span(base, size, count, flags)
	d.runs(v, cursor{words: size / d.wordSize, places: count, flags: flags})
}

// slots reads those of globals, a frame or a stack object.
func (d *decoder) slots(v Visitor, size uint64) {
	d.runs(v, cursor{words: size / d.wordSize, inSlots: true})
}

// cursor is a position among the objects of a span and their slots, or among slots alone.
type cursor struct {
	places, flags       uint64 // of the span; 0 for slots alone
	words               uint64 // in each object
	nextIndex, nextWord uint64
	inSlots             bool
	last                int // in the buffer, where an object or a slot may begin
}

// stopReason is why decodeRun returned.
type stopReason uint8

const (
	needsRoom stopReason = iota // in the run, or more bytes
	atContainer
	atEnd
	objectOutside
	slotOutside
)

// runs reads to the end of a span, or of a list of slots.
func (d *decoder) runs(v Visitor, c cursor) {
	for d.readAhead() {
		if d.objectCount == runLength || d.slotCount == runLength {
			d.endRun(v)
		}
		reason := d.decodeRun(&c)
		if d.at > len(d.buffer) {
			d.fail(ErrCut)
		}
		switch reason {
		case atContainer:
			d.container(v, d.number()>>1, c.nextIndex > 0)
		case atEnd:
			return
		case objectOutside:
			d.damaged("an object lies outside its span")
		case slotOutside:
			d.damaged("a slot lies outside its object")
		}
	}
}

// decodeRun takes most of a reading's time. All that it calls is inlined, so its variables stay
// in registers. At the end of the file it may read into the padding, which its caller checks.
func (d *decoder) decodeRun(c *cursor) stopReason {
	buffer, at := &d.window, d.at
	c.last = max(len(d.buffer)-longestSlot, at)
	for {
		for n, word := d.slotCount, c.nextWord; c.inSlots; n++ {
			if at > c.last || uint(n) >= runLength {
				c.nextWord, d.slotCount = word, n
				return d.stop(at, needsRoom)
			}
			var head uint64
			if head, at = numberAt(buffer, at); head == 0 {
				c.inSlots, d.slotCount = false, n
				break
			}
			if d.version < 2 {
				head += head &^ (GraphSlotCapacity - 1) // makes room for the third flag
			}
			step := head >> GraphSlotBits
			if step-1 >= c.words-word {
				return d.stop(at, slotOutside)
			}
			word += step
			// Filled in place: a copy would wait for each field to be stored.
			s := &d.slotArray[n]
			s.Word, s.Type, s.Length, s.Capacity = word-1, 0, 0, 0
			s.Target, at = differenceAt(buffer, at, &d.history.Targets[(word-1)%8])
			if head&GraphSlotType != 0 {
				s.Type, at = differenceAt(buffer, at, &d.history.Types[(word-1)%8])
			}
			if head&GraphSlotLength != 0 {
				s.Length, at = numberAt(buffer, at)
			}
			if head&GraphSlotCapacity != 0 {
				s.Capacity, at = numberAt(buffer, at)
			}
		}
		n := d.objectCount
		if c.places == 0 {
			return d.stop(at, atEnd)
		} else if at > c.last || uint(n) >= runLength {
			return d.stop(at, needsRoom)
		}
		step, next := numberAt(buffer, at)
		if d.version >= 2 {
			if step&1 != 0 {
				return d.stop(at, atContainer)
			}
			step >>= 1
		}
		if step == 0 {
			return d.stop(next, atEnd)
		} else if step > c.places-c.nextIndex {
			return d.stop(next, objectOutside)
		}
		c.nextIndex, c.nextWord, c.inSlots, at = c.nextIndex+step, 0, c.flags&GraphSpanPointers != 0, next
		o := &d.objectArray[n]
		o.Index, o.Type, o.FirstSlot, d.objectCount = c.nextIndex-1, 0, d.slotCount, n+1
		if c.flags&GraphSpanTyped != 0 {
			o.Type, at = differenceAt(buffer, at, &d.history.ObjectType)
		}
	}
}

func (d *decoder) stop(at int, reason stopReason) stopReason {
	d.at = at
	return reason
}

func differenceAt(buffer *window, at int, last *uint64) (n uint64, next int) {
	n, next = numberAt(buffer, at)
	*last += signed(n)
	return *last, next
}

// StartsObject reports whether an object comes just before the slot at an index, or before the end.
func (r *Run) StartsObject(slot int) bool {
	_, found := slices.BinarySearchFunc(r.Objects, slot, func(o RunObject, slot int) int { return cmp.Compare(o.FirstSlot, slot) })
	return found
}

// Each passes on the objects and slots one by one, in their order.
func (r *Run) Each(object func(index, typ uint64), slot func(GraphSlot)) {
	objects := r.Objects
	for i := range len(r.Slots) + 1 {
		for ; len(objects) > 0 && objects[0].FirstSlot == i; objects = objects[1:] {
			object(objects[0].Index, objects[0].Type)
		}
		if i < len(r.Slots) {
			slot(r.Slots[i])
		}
	}
}
