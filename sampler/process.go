package sampler

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/stream"
	"github.com/allocprof/allocprof/stackcollect"
)

// The results of calling the process-wide functions out of order.
var (
	ErrStarted    = errors.New("allocprof: allocation sampling is already started")
	ErrNotStarted = errors.New("allocprof: allocation sampling is not started")
)

var processWide struct {
	sync.Mutex
	session *Session
}

// StartAllocationSampling opens a fresh process-wide window. If one is open,
// it is left as it is and the result is [ErrStarted].
func StartAllocationSampling(opts ...Option) error {
	processWide.Lock()
	defer processWide.Unlock()
	if processWide.session != nil {
		return ErrStarted
	}
	var err error
	processWide.session, err = Start(opts...)
	return err
}

// StopAllocationSampling closes the process-wide window and writes its top
// entries to w as text; top <= 0 means all. Sampling is off afterwards
// whatever the result, even if w is nil.
func StopAllocationSampling(w io.Writer, top int) error {
	return StopAllocationSamplingWith(dump.Text(w), top)
}

// StopAllocationSamplingWith is like [StopAllocationSampling] for any Dumper.
// A nil, failing or panicking d gives an error, and sampling is off all the
// same. With no window open, the result is [ErrNotStarted].
//
// With [dump.Pprof] and top <= 0 it builds no Profile, which for very many stacks
// is several times quicker than [Session.Stop] and takes far less memory.
func StopAllocationSamplingWith(d dump.Dumper, top int) (err error) {
	defer hooked.Unmute(hooked.Mute())
	write, err := stopProcessWide(d, top)
	if err != nil {
		return err
	}
	if d == nil {
		return errors.New("allocprof: sampling is stopped, but the Dumper is nil")
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("allocprof: sampling is stopped, but the Dumper panicked: %v", cause)
		}
	}()
	if err := write(); err != nil {
		return fmt.Errorf("allocprof: sampling is stopped, but the dump failed: %w", err)
	}
	return nil
}

// stopProcessWide leaves the writing to its caller, so that no code of the
// user's runs under the lock.
func stopProcessWide(d dump.Dumper, top int) (write func() error, err error) {
	processWide.Lock()
	defer processWide.Unlock()
	s := processWide.session
	if s == nil {
		return nil, ErrNotStarted
	}
	processWide.session = nil
	if streamer, ok := d.(stream.Dumper); ok && top <= 0 {
		begun := streamer.Begin(Hooked())
		header, err := s.window.StopInto(begun)
		return func() error { return begun.Finish(header) }, err
	}
	p, err := s.Stop()
	return func() error {
		if top > 0 {
			p = p.Top(top, stackcollect.InuseSpace)
		}
		return d.Dump(p)
	}, err
}
