package session

import (
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/index"
)

// OpenC opens the source of C's allocations. Package sampler/cmalloc sets it at
// start-up, so no other program links that source.
var OpenC func(engine.Config, *engine.Engine, *index.Builder) engine.Source

// LiveInC returns the bytes of the sampled C blocks that are not yet freed, which
// at rate 1 is all of the window's. It allocates nothing, and reads no table.
func (s *Session) LiveInC() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if OpenC == nil {
		return 0
	}
	for _, source := range s.sources {
		if c, ok := source.(interface{ SampledLiveBytes() int64 }); ok {
			return c.SampledLiveBytes()
		}
	}
	return 0
}
