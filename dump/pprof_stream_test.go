package dump_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/stream"
	"github.com/allocprof/allocprof/stackcollect"
)

//go:noinline
func stackBy(path int) []uintptr {
	switch {
	case path == 0:
		pcs := make([]uintptr, 32)
		return pcs[:runtime.Callers(0, pcs)]
	case path&1 == 0:
		return inlinedStep(path >> 1)
	default:
		return stackBy(path >> 1)
	}
}

func inlinedStep(path int) []uintptr { return stackBy(path) }

func randomCollector(random *rand.Rand, sites int) *stackcollect.Collector {
	collector := &stackcollect.Collector{MaxStacks: 1 + random.IntN(100)}
	texts := []string{"", "a", stackcollect.FoldedTag}
	text := func() string { return texts[random.IntN(len(texts))] }
	for range sites {
		stack := stackBy(random.IntN(64))
		site := stackcollect.Site{
			Stack: stack[:random.IntN(len(stack)+1)], Type: text(), Tag: text(), Labels: map[string]string{text(): text()},
			Truncated: random.IntN(4) == 0, OffHeap: random.IntN(4) == 0,
		}
		seen := stackcollect.Observed{Size: 1 + random.Int64N(99), Rate: 64, Allocs: 9, Frees: random.Int64N(9), PeakObjects: random.Int64N(9)}
		seen.Lifetimes.Freed[random.IntN(stackcollect.LifetimeBuckets)] = seen.Frees
		collector.Add(site, seen.Estimate())
	}
	return collector
}

// meaning returns what a profile says, without its order and its numbering.
func meaning(p *profile.Profile) string {
	var samples []string
	for _, s := range p.Sample {
		sample := fmt.Sprint(s.Value, s.Label, s.NumLabel)
		for _, location := range s.Location {
			sample += fmt.Sprintf(" %#x", location.Address)
			for _, line := range location.Line {
				sample += fmt.Sprintf(",%s %s:%d", line.Function.Name, line.Function.Filename, line.Line)
			}
		}
		samples = append(samples, sample)
	}
	slices.Sort(samples)
	return strings.Join(slices.Concat([]string{fmt.Sprint(sampleTypes(p), p.Period)}, p.Comments, samples), "\n")
}

func TestStreamedPprofIsThatOfTheProfile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for sites := range 80 {
		collector := randomCollector(random, sites)
		p := &stackcollect.Profile{Engine: stackcollect.EngineHooked, Rate: 64, HasPeak: sites%2 == 0, Notes: []string{"A note."}}
		var file bytes.Buffer
		begun := dump.Pprof(&file, dump.PeakAndLifetimes()).(stream.Dumper).Begin(p.HasPeak)
		collector.Each(begun.Add)
		if err := begun.Finish(p); err != nil {
			t.Fatal(err)
		}
		streamed, err := profile.Parse(&file)
		if err != nil {
			t.Fatal(err)
		}
		p.Entries = collector.Profile(nil).Entries
		requireText(t, meaning(streamed), meaning(parsedPprof(t, p, dump.PeakAndLifetimes())))
	}
}

func TestStreamedPprofReportsMisuse(t *testing.T) {
	for cause, d := range map[string]dump.Dumper{
		"the writer is nil": dump.Pprof(nil),
		errDiskFull.Error(): dump.Pprof(&smallDisk{}),
		"has no peak_space": dump.Pprof(new(bytes.Buffer), dump.ByValue(stackcollect.PeakSpace)),
	} {
		requireContains(t, fmt.Sprint(d.(stream.Dumper).Begin(false).Finish(&stackcollect.Profile{})), cause)
	}
}
