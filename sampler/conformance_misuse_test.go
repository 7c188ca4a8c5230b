package sampler_test

import (
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/engine/offheap"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

var misuseCases = []conformanceCase{
	{"SecondStart", "a second process-wide Start fails and leaves the first window as it was", endsIdle(caseSecondStart)},
	{"StopWithoutStart", "a Stop without Start fails and writes nothing", endsIdle(caseStopWithoutStart)},
	{"BadOptions", "a bad option is named, and starts nothing", endsIdle(caseBadOptions)},
	{"BadDumpers", "a nil, failing or panicking dumper gives an error, and sampling is off", endsIdle(caseBadDumpers)},
	{"TopKeepsTotal", "a dumper gets the top entries and the whole total", endsIdle(caseTopKeepsTotal)},
	{"DeadSessions", "a stopped, nil or zero Session gives errors", endsIdle(caseDeadSessions)},
	{"ConcurrentStops", "of concurrent Stops, exactly one gets the profile", endsIdle(caseConcurrentStops)},
	{"NilScope", "a Scope of a nil function does nothing", endsIdle(caseNilScope)},
	{"ProgramChangesRate", "a rate that the program sets in a window is kept, and the plain build says what that spoils", caseProgramChangesRate},
	{"RuntimeProfilingOff", "a Rate works in a program that turned the runtime's profile off", caseRuntimeProfilingOff},
}

// endsIdle also checks that a case leaves no sampling on.
func endsIdle(run func(*testing.T)) func(*testing.T) {
	return func(t *testing.T) {
		rate := runtime.MemProfileRate
		run(t)
		expect(t, "MemProfileRate", runtime.MemProfileRate, rate)
		expect(t, "a window is open", offheap.Active(), false)
		expect(t, "a spare Stop", sampler.StopAllocationSampling(io.Discard, 0), sampler.ErrNotStarted)
	}
}

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got error %v, want one with %q", err, words)
	}
}

type dumperFunc func(*stackcollect.Profile) error

func (f dumperFunc) Dump(p *stackcollect.Profile) error { return f(p) }

func startProcessWide(t *testing.T, opts ...sampler.Option) {
	t.Helper()
	if err := sampler.StartAllocationSampling(opts...); err != nil {
		t.Fatal(err)
	}
}

func stopProcessWide(t *testing.T, top int) (got *stackcollect.Profile) {
	t.Helper()
	if err := sampler.StopAllocationSamplingWith(dumperFunc(func(p *stackcollect.Profile) error { got = p; return nil }), top); err != nil {
		t.Fatal(err)
	}
	return got
}

func caseSecondStart(t *testing.T) {
	startProcessWide(t, sampler.Rate(1))
	churn(3, 64)
	expect(t, "second Start", sampler.StartAllocationSampling(), sampler.ErrStarted)
	churn(4, 64)
	expect(t, "figures", at(stopProcessWide(t, 0), "churn").Total, counted(7, 7, 64))
}

func caseStopWithoutStart(t *testing.T) {
	var text strings.Builder
	expect(t, "error", sampler.StopAllocationSampling(&text, 10), sampler.ErrNotStarted)
	expect(t, "output", text.String(), "")
}

func caseBadOptions(t *testing.T) {
	for words, opt := range map[string]sampler.Option{
		"Rate(0)": sampler.Rate(0), "Rate(-1)": sampler.Rate(-1), "Rate(1073741825)": sampler.Rate(1<<30 + 1),
		"Depth(0)": sampler.Depth(0), "Depth(129)": sampler.Depth(129),
		"MaxStacks(0)": sampler.MaxStacks(0), "MaxStacks(1000001)": sampler.MaxStacks(1_000_001),
		"zero Option": {},
	} {
		_, err := sampler.Start(sampler.Rate(1), opt)
		expectError(t, err, words)
		expectError(t, sampler.StartAllocationSampling(opt), words)
	}
}

func caseBadDumpers(t *testing.T) {
	errDiskFull := errors.New("disk full")
	reader, closedPipe := io.Pipe()
	reader.CloseWithError(errDiskFull)
	for _, c := range []struct {
		dumper dump.Dumper
		words  string
	}{
		{nil, "Dumper is nil"},
		{dumperFunc(func(*stackcollect.Profile) error { panic("boom") }), "panicked: boom"},
		{dumperFunc(func(*stackcollect.Profile) error { return errDiskFull }), "disk full"},
		{dump.Text(closedPipe), "disk full"},
	} {
		startProcessWide(t)
		err := sampler.StopAllocationSamplingWith(c.dumper, 0)
		expectError(t, err, c.words)
		expect(t, "wraps the cause", errors.Is(err, errDiskFull), c.words == "disk full")
	}
	startProcessWide(t)
	expectError(t, sampler.StopAllocationSampling(nil, 0), "writer is nil")
}

func caseTopKeepsTotal(t *testing.T) {
	for top, want := range map[int]int{-1: 3, 0: 3, 2: 2, 4: 3} {
		large, small := make([][]byte, 2), make([][]byte, 1)
		startProcessWide(t, sampler.Rate(1), sampler.OnlyScoped())
		sampler.Scope("work", func() { churn(4, 64); fill(small, 64); fillOther(large, 64) })
		p := stopProcessWide(t, top)
		runtime.KeepAlive([]any{large, small})
		expect(t, "entries and omitted", [2]int{len(p.Entries), p.Omitted}, [2]int{want, 3 - want})
		expect(t, "first", shortName(p.Entries[0].Stack[0]), "fillOther")
		expect(t, "total", p.Total, counted(7, 4, 64))
	}
}

func caseDeadSessions(t *testing.T) {
	stopped := open(t)
	read(t, stopped.Stop)
	for s, words := range map[*sampler.Session]string{stopped: sampler.ErrStopped.Error(), nil: "successful Start", {}: "successful Start"} {
		_, err := s.Snapshot()
		expectError(t, err, words)
		_, err = s.Stop()
		expectError(t, err, words)
	}
}

func caseConcurrentStops(t *testing.T) {
	s := open(t)
	var profiles atomic.Int32
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if _, err := s.Snapshot(); err != nil {
				expect(t, "Snapshot", err, sampler.ErrStopped)
			}
			if _, err := s.Stop(); err != nil {
				expect(t, "Stop", err, sampler.ErrStopped)
			} else {
				profiles.Add(1)
			}
		})
	}
	callers.Wait()
	expect(t, "profiles", profiles.Load(), 1)
}

func caseNilScope(t *testing.T) {
	expectTags(t, record(t, func() { sampler.Scope("nil", nil); churn(1, 64) }), map[string]int64{"": 1})
}

func caseProgramChangesRate(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	p := record(t, func() { runtime.MemProfileRate = 12345 })
	expect(t, "MemProfileRate", runtime.MemProfileRate, 12345)
	expectCaveat(t, p, "changed runtime.MemProfileRate", !sampler.Hooked())
}

func caseRuntimeProfilingOff(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 0
	expect(t, "figures", at(record(t, func() { churn(5, 64) }), "churn").Total, counted(5, 5, 64))
	expect(t, "MemProfileRate", runtime.MemProfileRate, 0)
	if !sampler.Hooked() {
		_, err := sampler.Start(sampler.KeepRate())
		expectError(t, err, "MemProfileRate is 0")
	}
}
