package sampler_test

import (
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allocprof/allocprof/sampler"
)

var estimateCases = []conformanceCase{
	{"PeriodicWorkload", "sites whose sizes add up to the rate are each estimated without bias, and know their error", casePeriodic},
	{"LiveEstimate", "live bytes are estimated without bias", caseLiveEstimate},
	{"MixedSizesAtOneSite", "samples are scaled each by its own size", caseMixedSizes},
	{"TinyEstimate", "the hooked build samples each tiny object by itself, whatever shares its block", caseTinyEstimate},
	{"FirstSampleAfterRateChange", "no allocation is sampled just for being the first on its processor, or else the profile says so", caseFirstSample},
	{"FinerLeftovers", "what an earlier, finer window sampled is not scaled up by the next", caseFinerLeftovers},
}

func casePeriodic(t *testing.T) {
	const rounds, rate = 100_000, 4096
	slot := make([][]byte, 1)
	p := record(t, func() {
		for range rounds {
			fill(slot, 3072)
			fillOther(slot, 768)
			churn(1, 256)
		}
	}, sampler.Rate(rate))
	for site, size := range map[string]int{"fill": 3072, "fillOther": 768, "churn": 256} {
		e := onlyEntry(t, at(p, site))
		expectEstimate(t, site, e.AllocBytes, rounds, size, rate)
		expectEstimate(t, site+", from its objects", e.Allocs*int64(size), rounds, size, rate)
		// The variance is the number of samples times a constant, so it is off
		// by the same share as the estimate.
		sigma := trueError(rounds, size, rate)
		if off := math.Abs(e.Sampling.AllocVariance/(sigma*sigma) - 1); off > sigmas*sigma/float64(rounds*size) {
			t.Errorf("%s: the reported error is %.0f, the true one %.0f", site, e.Sampling.AllocError(), sigma)
		}
	}
}

func caseLiveEstimate(t *testing.T) {
	kept := make([][]byte, 40_000)
	p := record(t, func() { fill(kept, 512); clear(kept[10_000:]) }, sampler.Rate(4096))
	runtime.KeepAlive(kept)
	expectEstimate(t, "live", at(p, "fill").Total.LiveBytes(), 10_000, 512, 4096)
}

func caseMixedSizes(t *testing.T) {
	// The large objects are sure to be sampled, and add no error.
	p := record(t, func() {
		for _, batch := range [][2]int{{200_000, 32}, {10, 1 << 20}} {
			churn(batch[0], batch[1])
		}
	}, sampler.Rate(4096))
	expectEstimate(t, "the small ones", at(p, "churn").Total.AllocBytes-10<<20, 200_000, 32, 4096)
}

func caseTinyEstimate(t *testing.T) {
	const pairs, rate = 200_000, 4096
	kept := make([]*int64, 0, pairs)
	p := record(t, func() {
		for range pairs {
			kept = append(kept, tinyFirst())
			runtime.KeepAlive(tinySecond())
		}
	}, sampler.Rate(rate))
	runtime.KeepAlive(kept)
	first, second := at(p, "tinyFirst").Total, at(p, "tinySecond").Total
	size := 8
	if raceDetector { // it gives each a block
		size = 16
	} else if !sampler.Hooked() {
		expectEstimate(t, "their blocks", first.AllocBytes+second.AllocBytes, pairs, 16, rate)
		return
	}
	expectEstimate(t, "the kept ones", first.LiveBytes(), pairs, size, rate)
	expectEstimate(t, "their neighbours", second.AllocBytes, pairs, size, rate)
	expect(t, "live neighbours", second.LiveBytes(), 0)
}

func caseFirstSample(t *testing.T) {
	// By chance, a window has a sample once in 2^30 / (8 × 16) times.
	const windows, processors = 10, 4
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(processors))
	spoiled := 0
	for range windows {
		var begun atomic.Bool
		var done sync.WaitGroup
		for range 2 * processors {
			done.Go(func() {
				// Blocking would allocate, and take the forced sample.
				for !begun.Load() {
					runtime.Gosched()
				}
				churn(1, 16)
			})
		}
		p := record(t, func() { begun.Store(true); done.Wait() }, sampler.Rate(1<<30))
		if p.Total.Allocs > 0 && !strings.Contains(strings.Join(p.Notes, " "), "may be spurious") {
			spoiled++
		}
	}
	if spoiled > 1 {
		t.Errorf("in %d of %d windows, a few bytes were reported as a gigabyte", spoiled, windows)
	}
}

func caseFinerLeftovers(t *testing.T) {
	record(t, func() { churn(1000, 64) }, sampler.NoGC())
	s := open(t, sampler.KeepRate(), sampler.NoGC())
	runtime.GC()
	runtime.GC()
	expect(t, "the earlier window's allocations", at(read(t, s.Snapshot), "churn").Total.Allocs, 0)

	fill(make([][]byte, 1), 16<<20)
	runtime.GC()
	expect(t, "its own", at(read(t, s.Stop), "fill").Total.AllocBytes, 16<<20)
}
