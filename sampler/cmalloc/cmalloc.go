// Package cmalloc adds C's allocations to every session, recording and leak
// assertion of the program. Import it for its effect:
//
//	import _ "github.com/allocprof/allocprof/sampler/cmalloc"
//
// It sees malloc, calloc, realloc, the aligned forms, free, and C++'s new and
// delete, in the program and in its shared libraries. Entries are marked OffHeap,
// and their stacks run from the C frames into the Go caller. The blocks still come
// from the allocator that the program would have had: glibc's, or a preloaded one.
//
// With no window open, each call costs one more test and jump. It works on Linux
// with glibc, on amd64 and arm64. Without cgo, on another system, in a static link
// or under a sanitizer, the program builds and runs all the same, and each profile
// has a note that says why it lacks C's allocations.
package cmalloc

import (
	"github.com/allocprof/allocprof/internal/engine/cmalloc"
	"github.com/allocprof/allocprof/internal/session"
)

func init() {
	cmalloc.Start()
	session.OpenC = cmalloc.Open
}
