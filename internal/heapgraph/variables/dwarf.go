package variables

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"io"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/names/alloctype"
	"github.com/allocprof/allocprof/internal/names/elfimage"
)

// debugInfo is a program's DWARF, and where its functions are in that.
type debugInfo struct {
	data      *dwarf.Data
	order     binary.ByteOrder
	sections  map[string][]byte
	functions map[uint64]functionEntry
	locals    map[uint64][]local
	types     map[dwarf.Offset]*alloctype.Type
}

type functionEntry struct {
	offset dwarf.Offset
	unit   *unit
}

// unit is what location lists need of a compilation unit.
type unit struct {
	base      uint64
	addresses uint64 // its offset in .debug_addr
}

const languageGo = 0x16

// sectionNames leaves out the tables of lines and of ranges, and those that only C uses.
var sectionNames = []string{"abbrev", "info", "str", "addr", "loclists", "loc"}

// DWARFBytes returns the size, once unpacked, of the DWARF that [Read] reads.
func DWARFBytes(f *elfimage.File) (bytes int64) {
	for _, name := range sectionNames {
		if section := f.Section(".debug_" + name); section != nil {
			bytes += int64(section.Size)
		}
	}
	return bytes
}

func (t *Table) readDWARF(f *elfimage.File) (err error) {
	d := &debugInfo{
		order: f.ByteOrder, sections: map[string][]byte{},
		functions: make(map[uint64]functionEntry, t.binary.FunctionCount()), locals: map[uint64][]local{}, types: map[dwarf.Offset]*alloctype.Type{},
	}
	for _, name := range sectionNames {
		if section := f.Section(".debug_" + name); section != nil {
			d.sections[name], err = unpack(f, section)
			if err != nil {
				return err
			}
		}
	}
	d.data, err = dwarf.New(d.sections["abbrev"], nil, nil, d.sections["info"], nil, nil, nil, d.sections["str"])
	if err != nil {
		return err
	}
	for name, section := range d.sections {
		_ = d.data.AddSection(".debug_"+name, section) // it skips what it has no use for
	}
	t.debug = d
	return t.skimUnits()
}

// unpack is Section.Data with no garbage. A size that no real compression reaches is not believed at once.
func unpack(f *elfimage.File, section *elf.Section) ([]byte, error) {
	const mostCompression = 16
	content := section.Open()
	size := int(min(section.Size, mostCompression*section.FileSize)) + bytes.MinRead
	data := bytes.NewBuffer(f.Buffer(size))
	_, err := data.ReadFrom(io.LimitReader(content, int64(section.Size)))
	return data.Bytes(), err
}

func (t *Table) addFunction(lowPC cursor, at functionEntry) {
	if entry := lowPC.word(t.binary.WordSize()); entry != 0 {
		t.debug.functions[entry] = at
	}
}

func (t *Table) addGlobal(location cursor, entry dwarf.Offset) {
	if location.byte() != opAddress {
		return
	}
	if address := location.word(t.binary.WordSize()); t.mayHoldPointers(address) {
		t.globals = append(t.globals, Global{Address: address, unread: entry})
	}
}

// complete reads a global's name and type, the first time that it is needed.
func (t *Table) complete(g *Global) {
	if g.unread == 0 {
		return
	}
	e, _ := t.debug.entryAt(g.unread)
	g.Name, g.Type, g.unread = display.AsWritten(attribute[string](e, dwarf.AttrName)), t.typeOf(e), 0
	if g.Type != nil {
		g.Size = g.Type.Size
	}
}

// attribute returns the zero value for one that is absent, or of another class.
func attribute[T bool | int64 | uint64 | string | []byte | dwarf.Offset](e *dwarf.Entry, name dwarf.Attr) T {
	value, _ := e.Val(name).(T)
	return value
}

// entryAt returns an entry, and a reader of its children.
func (d *debugInfo) entryAt(offset dwarf.Offset) (*dwarf.Entry, *dwarf.Reader) {
	entries := d.data.Reader()
	entries.Seek(offset)
	if e, _ := entries.Next(); e != nil && offset != 0 {
		return e, entries
	}
	return &dwarf.Entry{}, entries
}

// eachDescendant visits the entries below e, which entries has just read, with
// their depth below it.
func eachDescendant(e *dwarf.Entry, entries *dwarf.Reader, visit func(e *dwarf.Entry, depth int)) {
	if !e.Children {
		return
	}
	for depth := 1; depth > 0; {
		child, _ := entries.Next()
		switch {
		case child == nil:
			return
		case child.Tag == 0:
			depth--
		default:
			visit(child, depth)
			if child.Children {
				depth++
			}
		}
	}
}
