// Package stream is the way from a window to a dumper that needs only one stack
// at a time. It spares the profiled process a Profile, which takes some fifty
// bytes for every frame of every stack.
package stream

import "github.com/allocprof/allocprof/stackcollect"

// Sink takes the figures of this process's sites, as a Collector does. It keeps
// no site's stack, and may be given one site several times.
type Sink interface {
	Add(stackcollect.Site, stackcollect.Sum)
}

// Dump is a dump under way. It writes nothing before Finish, so a slow writer
// holds no window open.
type Dump interface {
	Sink
	// Finish takes the window's facts: a profile without entries or totals.
	Finish(header *stackcollect.Profile) error
}

// Dumper can say through a Dump what it would say of the window's Profile.
type Dumper interface {
	Begin(hasPeak bool) Dump
}
