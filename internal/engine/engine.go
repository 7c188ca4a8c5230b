// Package engine is the contract between a session and the engines that watch
// the Go heap.
package engine

import (
	"cmp"
	"errors"
	"runtime"
	"time"

	"github.com/allocprof/allocprof/internal/stream"
	"github.com/allocprof/allocprof/stackcollect"
)

const (
	// ProcessRate, as Config.Rate, samples at runtime.MemProfileRate and
	// leaves it alone.
	ProcessRate = 0
	// MaxDepth is the most frames that the runtime's own profile keeps.
	MaxDepth = 128
	// MaxRate keeps a sampling interval within the runtime's 32 bits.
	MaxRate = 1 << 30
	// MaxStacks is the largest Config.MaxStacks.
	MaxStacks = 1_000_000
)

// ErrBusy is in the chain of an error from opening a window if other windows are
// all that stands in its way.
var ErrBusy = errors.New("other sessions are open")

// Owner marks a piece of work, such as one test, apart from its tag: a Scope
// inside it changes the tag but not the owner. The zero Owner is nobody.
type Owner uint32

// Config says what a window records. Its values are already checked.
type Config struct {
	Rate      int // mean bytes between samples, or ProcessRate
	Depth     int // frames kept, 1 to MaxDepth
	MaxStacks int // distinct entries before the overflow entry, at least 1

	OnlyScoped bool  // record only inside a Scope
	Owner      Owner // if not zero, record only this owner's allocations
	NoGC       bool  // never force a collection
	// NoBookkeeping leaves out the allocations that stacks.Cleaned calls so.
	NoBookkeeping bool
}

// OwnRate is Rate for a sampler that does not depend on the runtime's profile,
// which the linker or the program may have switched off.
func (c *Config) OwnRate() int {
	const runtimeDefault = 512 << 10
	return cmp.Or(c.Rate, min(max(runtime.MemProfileRate, 0), MaxRate), runtimeDefault)
}

// Admits reports whether an allocation with this tag and owner is recorded.
func (c *Config) Admits(tag string, owner Owner) bool {
	return (tag != "" || !c.OnlyScoped) && (c.Owner == 0 || owner == c.Owner)
}

// Window is one engine's view of the objects allocated since it was opened.
// Windows may overlap. The calls on one window never do.
type Window interface {
	// End stops counting allocations, as far as the engine can. Frees of the
	// window's objects go on counting until Close.
	End()
	// Read adds the window's figures so far to into, with stacks cleaned by
	// package stacks. It forces no collection.
	Read(into stream.Sink) (Facts, error)
	// Close releases the window. It is called once, and last.
	Close()
}

// Facts are the fields of a stackcollect.Profile that only the engine knows.
type Facts struct {
	Engine          string
	Rate            int
	LiveIsNet       bool
	HasPeak         bool
	PeakTime        time.Time
	UnplacedObjects int64
	Notes           []string
}

// Apply copies the facts into p.
func (f Facts) Apply(p *stackcollect.Profile) {
	p.Engine, p.Rate, p.LiveIsNet = f.Engine, f.Rate, f.LiveIsNet
	p.HasPeak, p.PeakTime = f.HasPeak, f.PeakTime
	p.UnplacedObjects, p.Notes = f.UnplacedObjects, f.Notes
}
