package gobinary

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"sort"

	"github.com/allocprof/allocprof/internal/display"
)

// Byte offsets in a function's record. The fixed part is followed by 32-bit
// offsets: first of its value tables, then of its data.
const (
	recordEntry      = 0
	recordName       = 4
	recordArguments  = 8
	recordRecovery   = 12
	recordStackTable = 16
	recordFileTable  = 20
	recordLineTable  = 24
	recordTableCount = 28
	recordUnit       = 32
	recordStartLine  = 36
	recordID         = 40
	recordFlags      = 41
	recordDataCount  = 43
	recordFixedSize  = 44

	stackMapTable    = 1
	inlineIndexTable = 2
	argumentMapsData = 0
	localMapsData    = 1
	stackObjectsData = 2
	inlineTreeData   = 3
	absent           = 1<<32 - 1
)

// function is one machine function. checkFunctions has made sure that its
// record is whole; what the record points to is checked on use.
type function struct {
	binary *Binary
	entry  uint64
	record []byte
}

func (b *Binary) indexRow(i int) (textOffset, recordOffset uint64) {
	row := b.module.index[i*indexRowSize:]
	return uint64(b.image.Order.Uint32(row)), uint64(b.image.Order.Uint32(row[4:]))
}

func (b *Binary) function(i int) function {
	textOffset, recordOffset := b.indexRow(i)
	return function{b, b.module.text + textOffset, b.module.records[recordOffset:]}
}

func (b *Binary) checkFunctions() error {
	for i := range b.module.count {
		start, recordOffset := b.indexRow(i)
		end, _ := b.indexRow(i + 1)
		if start > end || recordOffset+recordFixedSize > uint64(len(b.module.records)) {
			return fmt.Errorf("row %d of the function table is out of order or out of range", i)
		}
		f := b.function(i)
		size := recordFixedSize + 4*(f.field(recordTableCount)+uint64(f.record[recordDataCount]))
		if f.field(recordEntry) != start || size > uint64(len(f.record)) || f.field(recordName) >= uint64(len(b.module.names)) {
			return fmt.Errorf("the record of function %d does not match the function table", i)
		}
	}
	return nil
}

// functionAt finds the function that holds pc, or whose padding does.
func (b *Binary) functionAt(pc uint64) (function, bool) {
	after := sort.Search(b.module.count+1, func(i int) bool {
		start, _ := b.indexRow(i)
		return b.module.text+start > pc
	})
	if after == 0 || after > b.module.count {
		return function{}, false
	}
	return b.function(after - 1), true
}

// FunctionAddress returns the entry of the function with the linker's name,
// such as "runtime.mallocgc". A function that assembly calls, or that is written
// in assembly, may share its name with a wrapper, which is passed over.
func (b *Binary) FunctionAddress(name string) (address uint64, found bool) {
	for i := range b.module.count {
		if f := b.function(i); string(f.name()) == name {
			address, found = f.entry, true
			if f.id() != b.ids.wrapper {
				break
			}
		}
	}
	return address, found
}

// FunctionCount returns how many functions the binary has.
func (b *Binary) FunctionCount() int { return b.module.count }

// Function is the machine code of one function.
type Function struct {
	Name       string // as a stack trace spells it
	Entry, End uint64 // End leaves out the padding
}

// Functions returns the Go and assembly functions in order of address.
func (b *Binary) Functions() iter.Seq[Function] {
	return func(yield func(Function) bool) {
		for i := range b.module.count {
			if f := b.function(i).extent(); f.End > f.Entry && !yield(f) {
				return
			}
		}
	}
}

func (f function) extent() Function {
	extent := Function{Name: display.AsWritten(printedName(f.name())), Entry: f.entry, End: f.entry}
	for end := range f.runs(f.field(recordStackTable)) {
		extent.End = end
	}
	return extent
}

func (f function) field(offset uint64) uint64 {
	return uint64(f.binary.image.Order.Uint32(f.record[offset:]))
}

// data returns one of the function's blocks of data, or nil. Its length is not
// recorded, so others follow it.
func (f function) data(number uint64) []byte {
	if uint64(f.record[recordDataCount]) <= number {
		return nil
	}
	all := f.binary.module.funcData
	offset := f.field(recordFixedSize + 4*(f.field(recordTableCount)+number))
	if offset == absent || offset > uint64(len(all)) {
		return nil
	}
	return all[offset:]
}

func (f function) id() byte { return f.record[recordID] }

func (f function) name() []byte { return textAt(f.binary.module.names, f.field(recordName)) }

// runs decodes a value table into the end address and value of each run of
// instructions. A table is pairs of varints: a signed change of the value,
// which starts at -1, and a length. No change ends it, except at the start.
func (f function) runs(table uint64) iter.Seq2[uint64, int32] {
	return func(yield func(uint64, int32) bool) {
		m := &f.binary.module
		if table == 0 || table >= uint64(len(m.values)) {
			return
		}
		data, end, value := m.values[table:], f.entry, int32(-1)
		for {
			change, n := binary.Varint(data)
			if n <= 0 || change == 0 && end != f.entry {
				return
			}
			length, k := binary.Uvarint(data[n:])
			if k <= 0 {
				return
			}
			data, end, value = data[n+k:], end+length*m.quantum, value+int32(change)
			if !yield(end, value) {
				return
			}
		}
	}
}

// valueAt returns -1 where the table has no value.
func (f function) valueAt(table, pc uint64) int32 {
	for end, value := range f.runs(table) {
		if pc < end {
			return value
		}
	}
	return -1
}

// position returns the innermost source line at pc, or "?" as the runtime does.
func (f function) position(pc uint64) (file string, line int) {
	m := &f.binary.module
	number, lineNumber := f.valueAt(f.field(recordFileTable), pc), f.valueAt(f.field(recordLineTable), pc)
	if number < 0 || lineNumber < 0 {
		return "?", 0
	}
	if at := 4 * (f.field(recordUnit) + uint64(number)); at+4 <= uint64(len(m.unitFiles)) {
		if offset := uint64(f.binary.image.Order.Uint32(m.unitFiles[at:])); offset < uint64(len(m.files)) {
			return string(textAt(m.files, offset)), int(lineNumber)
		}
	}
	return "?", int(lineNumber)
}

func textAt(table []byte, offset uint64) []byte {
	text, _, _ := bytes.Cut(table[min(offset, uint64(len(table))):], []byte{0})
	return text
}

// printedName abbreviates type arguments, as the runtime does.
func printedName(name []byte) string {
	first, last := bytes.IndexByte(name, '['), bytes.LastIndexByte(name, ']')
	if first < 0 || last < first {
		return string(name)
	}
	return string(name[:first]) + "[...]" + string(name[last+1:])
}
