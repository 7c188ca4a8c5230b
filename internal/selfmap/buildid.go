package selfmap

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"io"
)

const (
	gnuBuildIDNote = 3 // NT_GNU_BUILD_ID
	maxNoteBytes   = 64 << 10
)

// buildID returns the GNU build id of an ELF file in hex, or "" if it has none.
func buildID(path string) string {
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	for _, section := range file.Sections {
		if section.Type != elf.SHT_NOTE {
			continue
		}
		notes, _ := io.ReadAll(io.LimitReader(section.Open(), maxNoteBytes))
		if id := findBuildID(notes, file.ByteOrder); id != nil {
			return hex.EncodeToString(id)
		}
	}
	return ""
}

// findBuildID walks notes, each three words and then a name and a value that
// are padded to whole words.
func findBuildID(notes []byte, order binary.ByteOrder) []byte {
	const header = 12
	padded := func(n uint64) uint64 { return (n + 3) &^ 3 }
	for len(notes) >= header {
		nameSize, valueSize := uint64(order.Uint32(notes)), uint64(order.Uint32(notes[4:]))
		value := header + padded(nameSize)
		if value+valueSize > uint64(len(notes)) {
			return nil
		}
		if order.Uint32(notes[8:]) == gnuBuildIDNote && string(notes[header:header+nameSize]) == "GNU\x00" {
			return notes[value : value+valueSize]
		}
		notes = notes[min(value+padded(valueSize), uint64(len(notes))):]
	}
	return nil
}
