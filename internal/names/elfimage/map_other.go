//go:build !unix

package elfimage

import "errors"

// Map is only for Unix.
func (*File) Map() (unmap func(), err error) { return nil, errors.ErrUnsupported }

// Buffer returns an empty slice with room for what is unpacked from the file.
func (*File) Buffer(size int) []byte { return make([]byte, 0, size) }
