// Package reading holds a window's figures before they become a Profile, which
// takes some fifty bytes for every frame of every stack. A dumper that needs
// only one stack at a time can spare the profiled process that.
package reading

import "github.com/allocprof/allocprof/stackcollect"

// Reading is a window of this process.
type Reading struct {
	// Header has no entries and no totals.
	Header    stackcollect.Profile
	Collector *stackcollect.Collector
}

// Dumper writes for a Reading what it would write for its Profile, though
// perhaps in another order.
type Dumper interface {
	DumpReading(*Reading) error
}

// Profile names and sorts the stacks.
func (r *Reading) Profile() *stackcollect.Profile {
	p, counted := r.Header, r.Collector.Profile(nil)
	p.Entries, p.Total, p.Peak = counted.Entries, counted.Total, counted.Peak
	return &p
}
