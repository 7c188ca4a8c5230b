package index

import (
	"hash/maphash"
	"maps"
	"slices"
)

// overflowLines is how many allocating lines keep an entry of their own once
// there is no room for whole stacks.
const overflowLines = 4096

// Builder fills an index. It only ever adds frames, entries and rows, so a
// source can keep a RowID, and count into it again after each [Builder.Zero].
// It is not safe for concurrent use.
type Builder struct {
	index     Index
	maxStacks int
	stacks    int // entries that are no overflow

	frames     map[Frame]uint32
	attributes []*Attributes
	holders    map[holderKey]*Holder
	// The numbers in these are those of attributes, and of the index's entries.
	attributeSlots, entrySlots slots
	laterRows                  map[rowKey]RowID // all but an entry's first
	spare                      []uint32         // cut up for stacks
	stackFrames                int
}

type rowKey struct {
	first RowID
	size  int64
}

// NewBuilder returns a Builder that keeps maxStacks whole stacks, or all if
// maxStacks is 0.
func NewBuilder(maxStacks int) *Builder {
	b := &Builder{maxStacks: maxStacks, frames: map[Frame]uint32{}, laterRows: map[rowKey]RowID{}}
	for _, f := range standInFrames {
		b.Frame(f)
	}
	return b
}

// Index returns what has been built, without a copy: it changes with the
// Builder. Sources set the facts here, apart from the totals.
func (b *Builder) Index() *Index { return &b.index }

// Zero resets every figure and fact, for the sources to be read again.
func (b *Builder) Zero() {
	b.index.Facts = Facts{}
	b.index.rows.zero()
}

// Expect makes room for n more entries.
func (b *Builder) Expect(n int) {
	b.index.reserve(n)
	b.entrySlots.reserve(n)
}

// Frame returns f's number.
func (b *Builder) Frame(f Frame) uint32 {
	number, known := b.frames[f]
	if !known {
		number = uint32(len(b.index.Frames))
		b.index.Frames, b.frames[f] = append(b.index.Frames, f), number
	}
	return number
}

// Add adds to a row's figures, and to the totals.
func (b *Builder) Add(row RowID, sum Sum) { b.index.add(row, &sum) }

// Row returns the row of objects of one size, made by this stack with these
// attributes. That is what makes entries the same within a process. It keeps
// no reference to the stack or the labels.
//
// A long run fills any table with stacks that are long dead, and a leak that
// begins then must still be named. So detail goes by degrees: the labels of new
// entries at three quarters of the cap, their callers at the cap, and their line
// and type only when thousands of lines have been past it.
func (b *Builder) Row(stack []uint32, a Attributes, size int64) RowID {
	return b.rowOf(b.admit(stack, a), size)
}

func (b *Builder) admit(stack []uint32, a Attributes) *Entry {
	a.Holder = b.adopt(a.Holder)
	hash := hashStack(stack) + a.hash()
	number, found := b.entrySlots.find(hash, func(number uint32) bool {
		e := &b.index.entries[number]
		return slices.Equal(e.Stack, stack) && e.equal(&a)
	})
	capped := b.maxStacks > 0
	switch {
	case found:
		return &b.index.entries[number]
	case capped && a.Overflow && len(stack) > 1:
		return b.admit(stack[:1], a)
	case capped && a.Overflow && len(stack) > 0 && len(b.index.entries)-b.stacks >= overflowLines:
		return b.admit(nil, Attributes{Overflow: true})
	case capped && !a.Overflow && b.stacks >= b.maxStacks-b.maxStacks/4 && len(a.Labels) > 0 && !maps.Equal(a.Labels, foldedLabels):
		a.Labels = foldedLabels
		return b.admit(stack, a)
	case capped && !a.Overflow && b.stacks >= b.maxStacks:
		return b.admit(stack[:min(len(stack), 1)], Attributes{Type: a.Type, Request: a.Request, Tag: a.Tag, OffHeap: a.OffHeap, Overflow: true})
	}
	b.entrySlots.insert(hash, len(b.index.entries))
	b.index.unranked = true
	return b.appendEntry(stack, &a)
}

var foldedLabels = map[string]string{Folded: Folded}

// Append adds an entry after the others, even if one of them is the same, for
// a source whose own list is to be kept. Row never returns its rows.
func (b *Builder) Append(stack []uint32, a Attributes, rows ...Row) {
	a.Holder = b.adopt(a.Holder)
	e := b.appendEntry(stack, &a)
	for i := range rows {
		b.index.add(b.index.rows.link(e, rows[i].Size), &rows[i].Sum)
	}
	if len(rows) == 0 {
		b.index.rows.link(e, 0)
	}
}

func (b *Builder) appendEntry(stack []uint32, a *Attributes) *Entry {
	if !a.Overflow {
		b.stacks++
	}
	b.index.entries = append(b.index.entries, Entry{Attributes: b.intern(a), Stack: b.keep(stack), first: noRow})
	return &b.index.entries[len(b.index.entries)-1]
}

func (b *Builder) rowOf(e *Entry, size int64) RowID {
	rows := &b.index.rows
	switch {
	case e.first == noRow:
		return rows.link(e, size)
	case rows.sizes[e.first] == size:
		return e.first
	}
	key := rowKey{e.first, size}
	row, known := b.laterRows[key]
	if !known {
		row = rows.link(e, size)
		b.laterRows[key] = row
	}
	return row
}

// keep copies a stack into a block that many share.
func (b *Builder) keep(stack []uint32) []uint32 {
	const largestBlock = 1 << 15
	if len(stack) == 0 {
		return nil
	}
	if b.stackFrames += len(stack); len(b.spare) < len(stack) {
		b.spare = make([]uint32, max(len(stack), min(b.stackFrames, largestBlock)))
	}
	kept := b.spare[:len(stack):len(stack)]
	b.spare = b.spare[copy(kept, stack):]
	return kept
}

func (b *Builder) intern(a *Attributes) *Attributes {
	hash := a.hash()
	number, found := b.attributeSlots.find(hash, func(number uint32) bool { return b.attributes[number].equal(a) })
	if found {
		return b.attributes[number]
	}
	kept := *a
	if kept.Labels = nil; len(a.Labels) > 0 {
		kept.Labels = maps.Clone(a.Labels)
	}
	b.attributeSlots.insert(hash, len(b.attributes))
	b.attributes = append(b.attributes, &kept)
	return &kept
}

func (a *Attributes) hash() uint64 {
	pair := func(x, y string) uint64 { return maphash.Comparable(seed, [2]string{x, y}) }
	hash := pair(a.Type, a.Tag)*31 + uint64(a.flags())
	if a.Request.Op != "" {
		hash += maphash.Comparable(seed, a.Request)
	}
	if a.Holder != nil {
		hash += maphash.Comparable(seed, a.Holder) + uint64(a.Exclusive)
	}
	if len(a.Labels) > 0 {
		for key, value := range a.Labels {
			hash += pair(key, value)
		}
	}
	return hash
}

func (a *Attributes) equal(other *Attributes) bool {
	return a.Type == other.Type && a.Tag == other.Tag && a.Request == other.Request && a.flags() == other.flags() &&
		a.Holder == other.Holder && a.Exclusive == other.Exclusive &&
		(len(a.Labels)+len(other.Labels) == 0 || maps.Equal(a.Labels, other.Labels))
}

func (a *Attributes) flags() (packed byte) {
	for i, set := range [...]bool{a.Truncated, a.OffHeap, a.Overflow} {
		if set {
			packed |= 1 << i
		}
	}
	return packed
}
