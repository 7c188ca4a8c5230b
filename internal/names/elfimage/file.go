// Package elfimage opens ELF files that may be damaged, and shows them as the
// loader would place them in memory.
package elfimage

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/allocprof/allocprof/internal/names/buildid"
)

// File is an open ELF file.
type File struct {
	*elf.File
	Content *io.SectionReader // every byte of the file

	closer  io.Closer
	mapped  []byte
	buffers [][]byte // that are mapped too
}

// ErrNotELF is wrapped in the error for a file of another kind.
var ErrNotELF = errors.New("not an ELF binary")

// Open opens the ELF file at path. Its errors name the path.
func Open(path string) (*File, error) {
	// Paths come from profiles, and opening a pipe or a device could block.
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s: %w: not a regular file", path, ErrNotELF)
	}
	raw, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// The path may lead elsewhere by now, and under an emulator /proc/self/exe always does.
	opened, err := raw.Stat()
	if err == nil {
		info = opened
	}
	f, err := New(raw, info.Size())
	if err != nil {
		raw.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.closer = raw
	return f, nil
}

// New reads the headers of an ELF file of the given size.
func New(r io.ReaderAt, size int64) (*File, error) {
	f := &File{Content: io.NewSectionReader(r, 0, size)}
	if magic, _ := f.Bytes(0, uint64(len(elf.ELFMAG))); string(magic) != elf.ELFMAG {
		return nil, ErrNotELF
	}
	err := Guard(func() (err error) {
		f.File, err = elf.NewFile(f.Content)
		return err
	})
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errCutShort
	}
	if err != nil {
		return nil, fmt.Errorf("damaged ELF file: %w", err)
	}
	return f, nil
}

// Close releases the file.
func (f *File) Close() error {
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

// Guard turns a panic of parse into an error. The packages under debug/
// document that they may panic on malformed input.
func Guard(parse func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("malformed table: %v", cause)
		}
	}()
	return parse()
}

var errCutShort = errors.New("the file is cut short")

// Bytes reads a range of the file. It checks the range before it allocates.
func (f *File) Bytes(offset, size uint64) ([]byte, error) {
	if total := uint64(f.Content.Size()); offset > total || size > total-offset || uint64(int(size)) != size {
		return nil, errCutShort
	}
	data := make([]byte, size)
	if _, err := f.Content.ReadAt(data, int64(offset)); err != nil && size > 0 {
		return nil, err
	}
	return data, nil
}

// PointerSize returns the bytes in one of the program's pointers.
func (f *File) PointerSize() int {
	if f.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// GoBuildID returns what "go tool buildid" prints, or "".
func (f *File) GoBuildID() string { return buildid.Go(f.Content) }

// GNUBuildID returns the linker's build id in hex, as pprof shows it, or "".
func (f *File) GNUBuildID() string { return buildid.GNU(f.Content) }
