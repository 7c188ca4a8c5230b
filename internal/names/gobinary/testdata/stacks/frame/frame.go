// Package frame reads the frame pointer.
package frame

import "unsafe"

// Pointer returns the caller's frame pointer, or nil if the target has none.
func Pointer() unsafe.Pointer
