package dump_test

import (
	"strings"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

func TestRecentMemoryStandsBesideLive(t *testing.T) {
	p := profiletest.Sized()
	requireText(t, dumped(t, dump.Table, p), `inuse_space: 1.38 KiB in 7 objects, and 1.14 KiB recent
Rate: 1 (every allocation)
Note: Live is as of the last collection; none was forced.
Note: 1.14 KiB is recent, and not in live: no collection has yet told whether it is garbage. The value recent_space ranks by it.

    flat   flat%  objects    recent       cum    cum%  func
1.38 KiB  100.0%        7  1.06 KiB  1.38 KiB  100.0%  main.read
     0 B    0.0%        0       0 B  1.38 KiB  100.0%  main.main
     0 B    0.0%        0      80 B       0 B    0.0%  main.log
`)
	requireContains(t, dumped(t, dump.Text, p), "TOTAL\tAllocs: 17\tFrees: 3\tCurrentSize: 1408\tAllocSize: 2768\tRecentSize: 1168\n")
	requireText(t, dumped(t, dump.Folded, p), "main.main;main.read 1408\n")
	if got := parsedMprof(t, p).stacks["main.read < main.main"]; got.LiveBytes() != 1408 {
		t.Errorf("mprof has %+v", got)
	}
}

func TestRecentMemoryRanksUntilAGCHasRun(t *testing.T) {
	p := profiletest.Sized().Filter(func(e *stackcollect.Entry) bool { return e.LiveBytes() == 0 })
	p.BeforeFirstGC = true
	for _, format := range []constructor{dump.Table, dump.DOT, dump.HTML} {
		requireContains(t, dumped(t, format, p), "recent_space", "No collection has finished", "Recent memory is shown in place of live.")
	}
	requireContains(t, dumped(t, dump.Table, p), "recent_space: 80 B in 5 objects\n", "80 B  100.0%        5  80 B  100.0%  main.log\n")
	requireText(t, dumped(t, dump.Folded, p), "(recent);main.main;main.log 80\n")
	parsed := parsedPprof(t, p)
	requireText(t, sampleTypes(parsed)+" "+parsed.DefaultSampleType, goSampleTypes+" alloc_space")
}

func TestPlainLiveWithNoForcedCollectionSaysWhatItIncludes(t *testing.T) {
	const caveat = "what was allocated while that collection ran counts as live"
	p := profiletest.Sized()
	for engine, wanted := range map[string]bool{"plain": true, "hooked": false} {
		p.Engine = engine
		if got := dumped(t, dump.Table, p); strings.Contains(got, caveat) != wanted {
			t.Errorf("the %s engine's table:\n%s", engine, got)
		}
	}
}
