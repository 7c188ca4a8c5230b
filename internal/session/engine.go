package session

import (
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/engine/plain"
)

// Engine returns the engine that this binary has.
func Engine() *engine.Engine {
	if hooked.Present() {
		return &hooked.Engine
	}
	return &plain.Engine
}

// Scope calls f with its allocations tagged. The calls are direct: through a
// function value, f would escape to the heap.
func Scope(tag string, f func()) {
	if Engine().KeepsContext {
		hooked.Scope(tag, f)
	} else {
		plain.Scope(tag, f)
	}
}

// Own calls f with its allocations given to owner. On the hooked build that
// includes the goroutines that f starts.
func Own(owner engine.Owner, f func()) {
	if Engine().KeepsContext {
		hooked.Own(owner, f)
	} else {
		plain.Own(owner, f)
	}
}
