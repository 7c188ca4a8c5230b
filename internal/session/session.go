// Package session runs one profiling window on whichever engine this binary
// has. Package sampler is its public face.
package session

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/engine/offheap"
	"github.com/allocprof/allocprof/internal/engine/plain"
	"github.com/allocprof/allocprof/internal/session/selfmap"
	"github.com/allocprof/allocprof/internal/session/settle"
	"github.com/allocprof/allocprof/internal/stream"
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
	return s.profile(!s.config.NoGC, false)
}

// Peek is Snapshot without the collections, for a caller that has run its own
// or can do without.
func (s *Session) Peek() (*stackcollect.Profile, error) {
	return s.profile(false, false)
}

// Stop is Snapshot, and closes the window even if it fails.
func (s *Session) Stop() (*stackcollect.Profile, error) {
	return s.profile(!s.config.NoGC, true)
}

// StopInto is Stop for a caller that needs no Profile. The figures go to sink,
// and the result has no entries and no totals.
func (s *Session) StopInto(sink stream.Sink) (*stackcollect.Profile, error) {
	defer hooked.Unmute(hooked.Mute())
	header, collector, err := s.read(!s.config.NoGC, true, sink)
	if err == nil {
		collector.Each(sink.Add)
	}
	return header, err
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

func (s *Session) profile(collect, stop bool) (*stackcollect.Profile, error) {
	defer hooked.Unmute(hooked.Mute())
	p, collector, err := s.read(collect, stop, nil)
	if err == nil {
		counted := collector.Profile(nil)
		p.Entries, p.Total, p.Peak = counted.Entries, counted.Total, counted.Peak
	}
	return p, err
}

// read returns the window's facts and its figures. If the collector's cap would
// have nothing to fold, they go to direct instead, unless that is nil.
func (s *Session) read(collect, stop bool, direct stream.Sink) (*stackcollect.Profile, *stackcollect.Collector, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.heap == nil {
		return nil, nil, ErrStopped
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
	var into stream.Sink = collector
	if table, ok := s.heap.(*hooked.Window); ok && direct != nil && table.Sites() <= s.config.MaxStacks && s.offHeap.Empty() {
		into = direct
	}
	facts, err := s.heap.Read(into)
	if err != nil {
		return nil, nil, fmt.Errorf("allocprof: %w", err)
	}
	facts.Notes = append(facts.Notes, s.offHeap.Read(collector)...)

	p := new(stackcollect.Profile)
	facts.Apply(p)
	p.Start, p.Duration, p.AsOfLastGC, p.Mappings = s.start, duration, !collect, selfmap.Mappings()
	// The collections above may find the peak, but what they find was live by then.
	if end := s.start.Add(duration); p.PeakTime.After(end) {
		p.PeakTime = end
	}
	return p, collector, nil
}
