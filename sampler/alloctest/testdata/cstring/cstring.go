// Package cstring calls C for the tests, which cannot do so themselves.
package cstring

// #include <stdlib.h>
import "C"

import "unsafe"

// Copy copies text to C's heap, and returns a function that frees the copy.
func Copy(text string) (free func()) {
	copied := C.CString(text)
	return func() { C.free(unsafe.Pointer(copied)) }
}
