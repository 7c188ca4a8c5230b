package sampler

import "github.com/allocprof/allocprof/internal/session"

// Scope calls f, and tags what it allocates. Scopes nest, and the innermost
// wins; a panic ends them like a return. An empty tag is the same as being
// outside every scope, and a nil f does nothing.
//
// On the hooked build, goroutines that f starts keep the tag. On the plain
// build it covers f's own goroutine, to about 120 frames deep.
//
// A goroutine that outlives f keeps the tag while it works for others. A pool
// starts such goroutines on first use: net/http's Transport has two for each
// connection. Call a shared pool inside Scope("", …), or under a tag of its own.
//
// A scope counts in every window that it overlaps, also one opened long after it
// began. With no window open it costs a few calls, and allocates nothing for a
// tag that it has seen before.
//
// Tags should come from a small set, such as tenants or routes. Past 1,024
// distinct ones, the rest are counted under [stackcollect.FoldedTag]. The plain
// build counts them over the life of the process, in and out of windows.
func Scope(tag string, f func()) {
	if f != nil {
		session.Scope(tag, f)
	}
}
