package buildid

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
)

// layout is one way to place notes in an ELF file.
type layout struct {
	class     elf.Class
	data      elf.Data
	inSection bool
}

func eachLayout(visit func(layout)) {
	for _, class := range []elf.Class{elf.ELFCLASS32, elf.ELFCLASS64} {
		for _, data := range []elf.Data{elf.ELFDATA2LSB, elf.ELFDATA2MSB} {
			visit(layout{class, data, false})
			visit(layout{class, data, true})
		}
	}
}

func encode[T any](l layout, value T) []byte {
	order := map[elf.Data]binary.ByteOrder{elf.ELFDATA2LSB: binary.LittleEndian, elf.ELFDATA2MSB: binary.BigEndian}[l.data]
	data, _ := binary.Append(nil, order, value)
	return data
}

func (l layout) note(kind uint32, name, value string) []byte {
	encoded := encode(l, []uint32{uint32(len(name)), uint32(len(value)), kind})
	for _, text := range []string{name, value} {
		encoded = append(append(encoded, text...), make([]byte, -len(text)&3)...)
	}
	return encoded
}

func (l layout) notes() []byte {
	return slices.Concat(l.note(3, "Go\x00", "other"), l.note(4, "Go\x00\x00", "a/b"), l.note(1, "GNU\x00", "abi"), l.note(3, "GNU\x00", "12345678"))
}

// file has a header, a table whose second entry is the notes', and the notes.
func (l layout) file(notes []byte) []byte {
	const tableAt, entrySize, notesAt = 64, 64, 192
	ident, size := [16]byte{0x7f, 'E', 'L', 'F', byte(l.class), byte(l.data), 1}, uint32(len(notes))
	var header, entry []byte
	switch {
	case l.class == elf.ELFCLASS32 && l.inSection:
		header = encode(l, elf.Header32{Ident: ident, Shoff: tableAt, Shentsize: entrySize, Shnum: 2})
		entry = encode(l, elf.Section32{Type: uint32(elf.SHT_NOTE), Off: notesAt, Size: size})
	case l.class == elf.ELFCLASS32:
		header = encode(l, elf.Header32{Ident: ident, Phoff: tableAt, Phentsize: entrySize, Phnum: 2})
		entry = encode(l, elf.Prog32{Type: uint32(elf.PT_NOTE), Off: notesAt, Filesz: size})
	case l.inSection:
		header = encode(l, elf.Header64{Ident: ident, Shoff: tableAt, Shentsize: entrySize, Shnum: 2})
		entry = encode(l, elf.Section64{Type: uint32(elf.SHT_NOTE), Off: notesAt, Size: uint64(size)})
	default:
		header = encode(l, elf.Header64{Ident: ident, Phoff: tableAt, Phentsize: entrySize, Phnum: 2})
		entry = encode(l, elf.Prog64{Type: uint32(elf.PT_NOTE), Off: notesAt, Filesz: uint64(size)})
	}
	file := make([]byte, notesAt)
	copy(file, header)
	copy(file[tableAt+entrySize:], entry)
	return append(file, notes...)
}

func TestEveryLayout(t *testing.T) {
	eachLayout(func(l layout) {
		t.Run(fmt.Sprint(l), func(t *testing.T) {
			notes := l.notes()
			whole := l.file(notes)
			if gnu, golang := GNU(bytes.NewReader(whole)), Go(bytes.NewReader(whole)); gnu != "3132333435363738" || golang != "a/b" {
				t.Errorf("got %q and %q", gnu, golang)
			}
			damaged := [][]byte{l.file(slices.Concat([]byte{0xff, 0xff, 0xff, 0xff}, notes[4:])), slices.Concat([]byte("x"), whole[1:])}
			for size := range notes {
				damaged = append(damaged, l.file(notes[:size]))
			}
			for size := range whole {
				damaged = append(damaged, whole[:size])
			}
			for _, file := range damaged {
				if got := GNU(bytes.NewReader(file)); got != "" {
					t.Errorf("got %q from % x", got, file)
				}
			}
		})
	})
}

func FuzzBuildID(f *testing.F) {
	eachLayout(func(l layout) { f.Add(l.file(l.notes())) })
	f.Fuzz(func(t *testing.T, file []byte) {
		if id := Go(bytes.NewReader(file)); !bytes.Contains(file, []byte(id)) {
			t.Errorf("%q is not in the file", id)
		}
	})
}
