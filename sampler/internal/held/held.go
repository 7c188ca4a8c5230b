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
func Find(s *sampler.Session) (_ *index.Index, err error) {
	var window *session.Session
	if s != nil {
		if window, err = windowOf(s); err != nil {
			return nil, err
		}
	}
	result, err := self.Holders(window, nil)
	if err != nil {
		return nil, err
	}
	return result.Index, nil
}

//go:linkname windowOf github.com/allocprof/allocprof/sampler.windowOf
func windowOf(*sampler.Session) (*session.Session, error)
