package sampler_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

var dumpCases = []conformanceCase{
	{"Dump", "Dump and StopWith write what Snapshot returns, in every format and for any top", testDumpIsSnapshot},
	{"DumpUnlocked", "a slow Dumper holds up neither the session nor its own figures", testDumpIsUnlocked},
	{"DumpMisuse", "a bad Dumper gives an error; only StopWith closes the window", testDumpMisuse},
	{"Close", "Close discards the window, runs no GC, and may be repeated", testClose},
	{"Busy", "a Start that only other sessions stand in the way of is ErrBusy", testBusy},
}

// profileReceiver is a Dumper as users write them.
type profileReceiver func(*stackcollect.Profile) error

func (receive profileReceiver) Dump(p *stackcollect.Profile) error { return receive(p) }

var timeOfDay = regexp.MustCompile(`(Window|PeakAt): [\d.]+.?s|"(duration_ns|peak_time)":[^,]+|(?m)^Process .*|"process":.*`)

func testDumpIsSnapshot(t *testing.T) {
	slots := make([][]byte, 60)
	s := open(t, sampler.OnlyScoped())
	sampler.Scope("work", func() {
		for i := range 6 {
			beneath(1+i/2, func() { fill(slots[10*i:][:10], 64<<i) })
		}
		churn(10, 64)
	})
	p := read(t, s.Snapshot)
	formats := []func(io.Writer, ...dump.Option) dump.Dumper{dump.Text, dump.Table, dump.Folded, dump.JSON, dump.DOT, dump.Mprof}
	for i, format := range formats {
		for top := range 3 {
			var got, want strings.Builder
			write := s.Dump
			if i == len(formats)-1 && top == 2 {
				write = s.StopWith
			}
			if err := errors.Join(write(format(&got), top), format(&want).Dump(p.Top(top, stackcollect.InuseSpace))); err != nil {
				t.Fatal(err)
			}
			expect(t, "the dump", timeOfDay.ReplaceAllString(got.String(), ""), timeOfDay.ReplaceAllString(want.String(), ""))
		}
	}
	expect(t, "Dump after StopWith", s.Dump(dump.Text(io.Discard), 0), sampler.ErrStopped)
	runtime.KeepAlive(slots)
}

func testDumpIsUnlocked(t *testing.T) {
	slots := make([][]byte, 30)
	s := open(t)
	fill(slots[:10], 64)
	var file bytes.Buffer
	err := s.Dump(dump.Folded(writerFunc(func(data []byte) (int, error) {
		fill(slots[10:], 64)
		_, err := s.Stop()
		file.Write(data)
		return len(data), err
	})), 0)
	expect(t, "error", err, nil)
	expect(t, "the figures of before", strings.Contains(file.String(), "sampler_test.fill 640\n"), true)
}

type writerFunc func([]byte) (int, error)

func (write writerFunc) Write(data []byte) (int, error) { return write(data) }

func testDumpMisuse(t *testing.T) {
	for cause, d := range map[string]dump.Dumper{
		"the Dumper is nil":         nil,
		"the writer is nil":         dump.Pprof(nil),
		"the Dumper panicked: oops": profileReceiver(func(*stackcollect.Profile) error { panic("oops") }),
		"the dump failed: EOF":      profileReceiver(func(*stackcollect.Profile) error { return io.EOF }),
	} {
		s := open(t, sampler.NoGC())
		for _, write := range []func(dump.Dumper, int) error{s.Dump, s.StopWith} {
			expect(t, cause, strings.Contains(fmt.Sprint(write(d, 0)), cause), true)
		}
		expect(t, "StopWith again", s.StopWith(d, 0), sampler.ErrStopped)
	}
	var none *sampler.Session
	expect(t, "no session", none.Dump(dump.Text(io.Discard), 0) != nil && none.StopWith(dump.Text(io.Discard), 0) != nil, true)
}

func testClose(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	rate := runtime.MemProfileRate
	s := open(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s.Close()
	runtime.ReadMemStats(&after)
	s.Close()
	(*sampler.Session)(nil).Close()
	_, err := s.Stop()
	expect(t, "Stop after Close", err, sampler.ErrStopped)
	expect(t, "collections", after.NumGC, before.NumGC)
	expect(t, "the process's rate", runtime.MemProfileRate, rate)
}

func testBusy(t *testing.T) {
	first := open(t, sampler.NoGC(), sampler.MaxStacks(1))
	for range byEngine(0, 63) {
		open(t, sampler.NoGC(), sampler.MaxStacks(1))
	}
	_, err := sampler.Start(sampler.Rate(2))
	expect(t, fmt.Sprint(err), errors.Is(err, sampler.ErrBusy), true)
	_, err = sampler.Start(sampler.Rate(0))
	expect(t, "a bad option is not", errors.Is(err, sampler.ErrBusy), false)
	first.Close()
	open(t, sampler.Rate(2), sampler.MaxStacks(1))
}
