package plain

import (
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/marker"
)

// Scope calls f with its allocations tagged. It marks the stack even with no
// window open, at the price of a table lookup and a few calls: otherwise a
// worker that entered its scope at start-up would be untagged in every window.
func Scope(tag string, f func()) { marker.Tag(tag, f) }

// Own calls f with its allocations given to owner.
func Own(owner engine.Owner, f func()) { marker.Owner(owner, f) }
