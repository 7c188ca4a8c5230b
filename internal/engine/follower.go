package engine

import (
	"time"

	"github.com/allocprof/allocprof/internal/index"
)

// Follower looks at a window from time to time while it is open.
type Follower interface {
	// Follow runs in a goroutine of its own until Stop. locked calls its argument
	// under the window's lock, unless the window is closed. read forces no GC.
	Follow(start time.Time, locked func(func(read func() (*index.Index, error))))
	// Complete adds what the follower has seen to a reading of the window.
	Complete(*index.Index)
	Stop()
}
