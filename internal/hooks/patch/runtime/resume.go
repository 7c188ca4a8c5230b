//go:build ignore

package runtime

import "unsafe"

// allocprofResumeLink undoes Hooks.End. Only the copy of the library that
// allochook itself links into tests calls it, so it needs no version.
//
//go:linkname allocprofResumeLink allocprof.resume
var allocprofResumeLink = allocprofResumeWindow

func allocprofResumeWindow(handle uintptr) {
	(*allocprofTable)(unsafe.Pointer(handle)).ended.Store(0)
}
