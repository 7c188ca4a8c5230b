// Package sampler records which stacks allocate, what is freed and what still
// lives.
//
// Call [StartAllocationSampling], run the code of interest, and call
// [StopAllocationSampling]; or use [Start] to hold the window as a value.
// That works with plain go build. Built with allochook, the same program gets
// exact counts, peaks and lifetimes at a fraction of the cost: see [Hooked].
//
// A profile covers the objects allocated inside its window. Bytes are what the
// heap spent on them, and live means reachable.
package sampler

import (
	"errors"

	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/stackcollect"
)

var (
	// ErrStopped is returned by Snapshot and Stop once a [Session] is stopped.
	ErrStopped = session.ErrStopped

	errNoSession = errors.New("allocprof: the Session did not come from a successful Start")
)

// Session is one window of recording. It is safe for concurrent use.
type Session struct {
	window *session.Session
}

// Start opens a window, which stays open until Stop. Sessions may overlap, and
// each sees only what was allocated after its own Start.
//
// The plain build has one rate for the whole process, so there a Start at
// another rate than that of the open sessions is an error. The hooked build
// serves any mix of rates.
func Start(opts ...Option) (*Session, error) {
	config, err := configure(opts)
	if err != nil {
		return nil, err
	}
	window, err := session.Start(config)
	if err != nil {
		return nil, err
	}
	return &Session{window}, nil
}

// Snapshot returns the window so far, and leaves it open. Unless the session
// has [NoGC], it first runs the two or more collections that tell garbage from
// live objects.
func (s *Session) Snapshot() (*stackcollect.Profile, error) {
	if s == nil || s.window == nil {
		return nil, errNoSession
	}
	return s.window.Snapshot()
}

// Stop is like Snapshot, but closes the window, even if it returns an error.
func (s *Session) Stop() (*stackcollect.Profile, error) {
	if s == nil || s.window == nil {
		return nil, errNoSession
	}
	return s.window.Stop()
}

// Hooked reports whether this binary was built by allochook, and so has hooks
// in its allocator and sweeper.
func Hooked() bool { return hooked.Present() }
