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
	"github.com/allocprof/allocprof/internal/reading"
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

func randomReading(random *rand.Rand, sites int) *reading.Reading {
	r := &reading.Reading{
		Header:    stackcollect.Profile{Engine: stackcollect.EngineHooked, Rate: 64, HasPeak: true, Notes: []string{"A note."}},
		Collector: &stackcollect.Collector{MaxStacks: 1 + random.IntN(100)},
	}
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
		r.Collector.Add(site, seen.Estimate())
	}
	return r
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

func TestPprofOfAReadingIsThatOfItsProfile(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for sites := range 80 {
		r := randomReading(random, sites)
		var file bytes.Buffer
		if err := dump.Pprof(&file, dump.PeakAndLifetimes()).(reading.Dumper).DumpReading(r); err != nil {
			t.Fatal(err)
		}
		direct, err := profile.Parse(&file)
		if err != nil {
			t.Fatal(err)
		}
		requireText(t, meaning(direct), meaning(parsedPprof(t, r.Profile(), dump.PeakAndLifetimes())))
	}
}

func TestPprofOfAReadingReportsItsWriter(t *testing.T) {
	r := randomReading(rand.New(rand.NewPCG(1, 2)), 10)
	for cause, d := range map[string]dump.Dumper{"the writer is nil": dump.Pprof(nil), errDiskFull.Error(): dump.Pprof(&smallDisk{})} {
		requireContains(t, fmt.Sprint(d.(reading.Dumper).DumpReading(r)), cause)
	}
}
