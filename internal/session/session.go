// Package session runs one profiling window on whichever engine this binary
// has. Package sampler is its public face.
package session

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/hooked"
	"github.com/allocprof/allocprof/internal/offheap"
	"github.com/allocprof/allocprof/internal/plain"
	"github.com/allocprof/allocprof/internal/reading"
	"github.com/allocprof/allocprof/internal/selfmap"
	"github.com/allocprof/allocprof/internal/settle"
	"github.com/allocprof/allocprof/stackcollect"
)

// ErrStopped is the result of using a session after Stop.
var ErrStopped = errors.New("allocprof: the session is already stopped")

// Session is an open window. It is safe for concurrent use.
type Session struct {
	config engine.Config
	start  time.Time

	mu      sync.Mutex
	heap    engine.Window // nil once stopped
	offHeap *offheap.Window
}

// DefaultConfig returns the settings of a session without options.
func DefaultConfig() engine.Config {
	return engine.Config{Rate: 4096, Depth: 32, MaxStacks: stackcollect.DefaultMaxStacks}
}

// Start opens a window.
func Start(config engine.Config) (*Session, error) {
	defer hooked.Unmute(hooked.Mute())
	open := plain.Open
	if hooked.Present() {
		open = hooked.Open
	}
	heap, err := open(config)
	if err != nil {
		return nil, fmt.Errorf("allocprof: %w", err)
	}
	return &Session{config: config, start: time.Now(), heap: heap, offHeap: offheap.Open(config)}, nil
}

// Snapshot returns the window so far, after the collections that make live
// mean reachable, unless the session was started with NoGC.
func (s *Session) Snapshot() (*stackcollect.Profile, error) {
	return profileOf(s.read(!s.config.NoGC, false))
}

// Peek is Snapshot without the collections, for a caller that has run its own
// or can do without.
func (s *Session) Peek() (*stackcollect.Profile, error) {
	return profileOf(s.read(false, false))
}

// Stop is Snapshot, and closes the window even if it fails.
func (s *Session) Stop() (*stackcollect.Profile, error) {
	return profileOf(s.StopUnnamed())
}

// StopUnnamed is Stop for a caller that may not need a whole Profile.
func (s *Session) StopUnnamed() (*reading.Reading, error) {
	return s.read(!s.config.NoGC, true)
}

// Discard closes the window without reading it. It does nothing after Stop.
func (s *Session) Discard() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heap != nil {
		s.close()
	}
}

func (s *Session) close() {
	s.offHeap.Close()
	s.heap.Close()
	s.heap, s.offHeap = nil, nil
}

func profileOf(r *reading.Reading, err error) (*stackcollect.Profile, error) {
	if err != nil {
		return nil, err
	}
	defer hooked.Unmute(hooked.Mute())
	return r.Profile(), nil
}

func (s *Session) read(collect, stop bool) (*reading.Reading, error) {
	defer hooked.Unmute(hooked.Mute())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heap == nil {
		return nil, ErrStopped
	}
	duration := time.Since(s.start)
	if stop {
		defer s.close()
		s.offHeap.End()
		s.heap.End()
	}
	if collect {
		settle.Heap()
	}
	collector := &stackcollect.Collector{MaxStacks: s.config.MaxStacks}
	facts, err := s.heap.Read(collector)
	if err != nil {
		return nil, fmt.Errorf("allocprof: %w", err)
	}
	facts.Notes = append(facts.Notes, s.offHeap.Read(collector)...)

	r := &reading.Reading{Collector: collector}
	p := &r.Header
	facts.Apply(p)
	p.Start, p.Duration, p.AsOfLastGC, p.Mappings = s.start, duration, !collect, selfmap.Mappings()
	// The collections above may find the peak, but what they find was live by then.
	if end := s.start.Add(duration); p.PeakTime.After(end) {
		p.PeakTime = end
	}
	return r, nil
}
