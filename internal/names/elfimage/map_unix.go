//go:build unix

package elfimage

import (
	"errors"
	"os"
	"syscall"
)

// Map makes [File.Load] and [File.Buffer] take no memory from the Go heap. What they return then
// lasts only until unmap is called. The file must not change meanwhile, as
// that of a running program cannot.
func (f *File) Map() (unmap func(), err error) {
	file, isFile := f.closer.(*os.File)
	size := f.Content.Size()
	if !isFile || int64(int(size)) != size {
		return nil, errors.ErrUnsupported
	}
	// Load fills in pointers, on private copies of their pages.
	data, err := syscall.Mmap(int(file.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	f.mapped = data
	return func() {
		for _, mapping := range append(f.buffers, data) {
			_ = syscall.Munmap(mapping)
		}
		f.mapped, f.buffers = nil, nil
	}, nil
}

// Buffer returns an empty slice with room for what is unpacked from the file.
func (f *File) Buffer(size int) []byte {
	if f.mapped != nil {
		if buffer, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON); err == nil {
			f.buffers = append(f.buffers, buffer)
			return buffer[:0]
		}
	}
	return make([]byte, 0, size)
}
