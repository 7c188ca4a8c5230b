package selfmap

import (
	"encoding/binary"
	"os"
	"runtime"
	"slices"
	"testing"
)

func TestMainBinaryComesFirst(t *testing.T) {
	executable, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	Mappings()[0].File = "changed by a caller"
	first := Mappings()[0]
	pc, _, _, _ := runtime.Caller(0)
	if first.File != executable || uint64(pc) < first.Start || uint64(pc) >= first.Limit {
		t.Errorf("got %+v, want %s around %#x", first, executable, pc)
	}
	if runtime.GOOS == "linux" && len(first.BuildID) != 40 {
		t.Errorf("build id %q, want 20 bytes in hex", first.BuildID)
	}
}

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

func TestFindBuildID(t *testing.T) {
	notes := slices.Concat(note(3, "Go\x00", "other"), note(1, "GNU\x00", "abi"), note(3, "GNU\x00", "12345678"))
	if got := findBuildID(notes, binary.BigEndian); string(got) != "12345678" {
		t.Errorf("got %q", got)
	}
	for size := range notes {
		if got := findBuildID(notes[:size], binary.BigEndian); got != nil {
			t.Errorf("cut at %d bytes: got %q", size, got)
		}
	}
	if got := findBuildID(notes, binary.LittleEndian); got != nil {
		t.Errorf("with absurd sizes: got %q", got)
	}
}
