package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"testing"
)

func note(kind uint32, name, value string) []byte {
	var encoded []byte
	for _, word := range []uint32{uint32(len(name)), uint32(len(value)), kind} {
		encoded = binary.BigEndian.AppendUint32(encoded, word)
	}
	for _, text := range []string{name, value} {
		encoded = append(append(encoded, text...), make([]byte, -len(text)&3)...)
	}
	return encoded
}

// withNotes returns a file that has nothing but a segment of notes.
func withNotes(t *testing.T, notes []byte) *File {
	header := elf.Header64{Version: 1, Phoff: 64, Phentsize: 56, Phnum: 1}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x02\x01")
	data, _ := binary.Append(nil, binary.BigEndian, header)
	data, _ = binary.Append(data, binary.BigEndian, elf.Prog64{Type: uint32(elf.PT_NOTE), Off: 120, Filesz: uint64(len(notes))})
	data = append(data, notes...)
	f, err := New(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestGNUBuildID(t *testing.T) {
	notes := slices.Concat(note(3, "Go\x00", "other"), note(1, "GNU\x00", "abi"), note(3, "GNU\x00", "12345678"))
	if got := withNotes(t, notes).GNUBuildID(); got != "3132333435363738" {
		t.Errorf("got %q", got)
	}
	for size := range notes {
		if got := withNotes(t, notes[:size]).GNUBuildID(); got != "" {
			t.Errorf("cut at %d bytes: got %q", size, got)
		}
	}
	notes[0] = 0xff
	if got := withNotes(t, notes).GNUBuildID(); got != "" {
		t.Errorf("with an absurd size: got %q", got)
	}
}
