// Package held finds holders for the packages that have a sampler.Session.
package held

import (
	_ "unsafe" // for go:linkname

	"github.com/allocprof/allocprof/internal/heapgraph/self"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/sampler"
)

// Find is [self.Holders] for s, which may be nil.
func Find(s *sampler.Session) (*index.Index, error) {
	if s == nil {
		return self.Holders(nil)
	}
	window, err := windowOf(s)
	if err != nil {
		return nil, err
	}
	return self.Holders(window)
}

//go:linkname windowOf github.com/allocprof/allocprof/sampler.windowOf
func windowOf(*sampler.Session) (*session.Session, error)
