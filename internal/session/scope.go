package session

import (
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/engine/plain"
)

// Scope calls f with its allocations tagged.
func Scope(tag string, f func()) {
	if hooked.Present() {
		hooked.Scope(tag, f)
	} else {
		plain.Scope(tag, f)
	}
}

// Own calls f with its allocations given to owner. On the hooked build that
// includes the goroutines that f starts.
func Own(owner engine.Owner, f func()) {
	if hooked.Present() {
		hooked.Own(owner, f)
	} else {
		plain.Own(owner, f)
	}
}
