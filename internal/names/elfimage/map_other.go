//go:build !unix

package elfimage

import "errors"

// Map is only for Unix.
func (*File) Map() (unmap func(), err error) { return nil, errors.ErrUnsupported }

// Buffer is only for Unix.
func (*File) Buffer(int) []byte { return nil }
