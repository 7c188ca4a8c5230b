package sampler

import "github.com/allocprof/allocprof/internal/session"

// Scope calls f, and tags what it allocates. Scopes nest, and the innermost
// wins; a panic ends them like a return. An empty tag is the same as being
// outside every scope, and a nil f does nothing.
//
// On the hooked build, goroutines that f starts keep the tag. On the plain
// build it covers f's own goroutine, to about 120 frames deep.
//
// Tags should come from a small set, such as tenants or routes. Past 1,024
// distinct ones, the rest are counted under [stackcollect.FoldedTag].
func Scope(tag string, f func()) {
	if f != nil {
		session.Scope(tag, f)
	}
}
