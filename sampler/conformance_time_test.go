package sampler_test

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

var timeCases = []conformanceCase{
	{"Peak", "the hooked build explains a spike after it has gone; the plain build says that it cannot", casePeak},
	{"Lifetimes", "the hooked build tells garbage that dies at once from what lingers, and keeps survivors apart", caseLifetimes},
}

func expectNoPeak(t *testing.T, p *stackcollect.Profile) {
	t.Helper()
	sum := sumOf(p)
	if p.HasPeak || p.Peak != (stackcollect.Usage{}) || sum.Peak != p.Peak || sum.Lifetimes != (stackcollect.Lifetimes{}) {
		t.Errorf("the plain build reports a peak or lifetimes: %+v, %+v", p.Peak, sum)
	}
	expectCaveat(t, p, "need the hooked build", true)
}

func casePeak(t *testing.T) {
	spike, steady := make([][]byte, 50), make([][]byte, 5)
	p := record(t, func() {
		fill(spike, 1<<20)
		runtime.GC()
		runtime.GC()
		clear(spike)
		runtime.GC()
		fillOther(steady, 1<<20)
	})
	runtime.KeepAlive(spike)
	runtime.KeepAlive(steady)
	a, b := at(p, "fill"), at(p, "fillOther")
	expect(t, "live at the end", [2]int64{a.Total.LiveBytes(), b.Total.LiveBytes()}, [2]int64{0, 5 << 20})
	if !sampler.Hooked() {
		expectNoPeak(t, p)
		return
	}
	expect(t, "HasPeak", p.HasPeak, true)
	expect(t, "the spike at the peak", a.Peak, stackcollect.Usage{Objects: 50, Bytes: 50 << 20})
	expect(t, "the later site at the peak", b.Peak, stackcollect.Usage{})
	expect(t, "the peak is in the window", p.PeakTime.After(p.Start) && p.PeakTime.Before(p.Start.Add(p.Duration)), true)
}

func caseLifetimes(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // only this case's collections count
	lingering := make([][]byte, 110)
	p := record(t, func() {
		churn(100, 256)
		fill(lingering, 256)
		for range 5 {
			runtime.GC()
		}
		clear(lingering[10:])
	})
	runtime.KeepAlive(lingering)
	if !sampler.Hooked() {
		expectNoPeak(t, p)
		return
	}
	brief, long := onlyEntry(t, at(p, "churn")), onlyEntry(t, at(p, "fill"))
	if gap := long.Lifetimes.MeanAge() - brief.Lifetimes.MeanAge(); math.Abs(gap-5) > 1 {
		t.Errorf("mean ages differ by %v, want 5 ± 1", gap)
	}
	expect(t, "ages of the brief", brief.Lifetimes.Freed, [stackcollect.LifetimeBuckets]int64{0: 100})
	expect(t, "ages of the lingering", long.Lifetimes.Freed, [stackcollect.LifetimeBuckets]int64{3: 100})
	expect(t, "survivors", long.LiveObjects(), 10)
}
