package growth

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/testkit/histories"
)

const mib = 1 << 20

var byFunction = Options{By: index.ByFunction}

// run is 100 seconds of a churning cache of 2 GiB, beside a line of some shape.
func run(rate int, bytes float64, shape func(at float64) float64) *index.Index {
	p := histories.Program{Duration: 100 * time.Second, Ticks: 100, Lines: []histories.Line{
		{Name: "cache", Size: 512, Live: func(float64) float64 { return 2048 * mib }, Turnover: 5},
		{Name: "subject", Size: 256, Live: func(at float64) float64 { return bytes * shape(at) }},
	}}
	return p.Record(rate, 1)
}

func lateLeak(at float64) float64 { return max(2*at-1, 0) }

func names(r *Report) (all string) {
	for _, f := range r.Findings {
		all += f.Name + ";"
	}
	return all
}

func TestAnExactLeakHasItsRateAndStart(t *testing.T) {
	r := Find(run(1, 50*mib, lateLeak), byFunction)
	if names(r) != "main.subject;" {
		t.Fatalf("found %s", names(r))
	}
	if f := r.Findings[0]; math.Abs(f.Rate/mib-1) > 0.001 || f.Since.Elapsed != 50*time.Second || f.Entry.Type != "main.Subject" {
		t.Errorf("got %+v", f)
	}
}

func TestALeakOfOnePercentBesideAChurningCache(t *testing.T) {
	for _, rate := range []int{4096, 512 << 10} {
		r := Find(run(rate, 20*mib, func(at float64) float64 { return at }), byFunction)
		if names(r) != "main.subject;" || math.Abs(r.Findings[0].Rate-0.2*mib) > 4*r.Findings[0].RateError {
			t.Errorf("rate %d: found %+v", rate, r.Findings)
		}
	}
}

func TestWhatOnlyLooksLikeALeak(t *testing.T) {
	for name, shape := range map[string]func(float64) float64{
		"filled cache":          func(at float64) float64 { return min(at/0.6, 1) },
		"slowing cache":         func(at float64) float64 { return -math.Expm1(-5 * at) },
		"sawtooth near its top": func(at float64) float64 { return math.Mod(at*2.95, 1) },
		"one spike":             func(at float64) float64 { return max(1-math.Abs(at-0.8)*10, 0) },
		"one step":              func(at float64) float64 { return math.Floor(at + 0.5) },
		"morning":               func(at float64) float64 { return 1 + math.Sin(2*math.Pi*2.2*at) },
		"given back at the end": func(at float64) float64 { return math.Mod(at*1.02, 1) },
	} {
		for _, rate := range []int{1, 4096, 512 << 10} {
			if r := Find(run(rate, 400*mib, shape), byFunction); !r.HeapJudged || len(r.Findings) > 0 {
				t.Errorf("%s at rate %d: found %s", name, rate, names(r))
			}
		}
	}
}

func TestALineOfTheStandardLibraryShowsItsCaller(t *testing.T) {
	leak := func(name string, bytes float64) histories.Line {
		return histories.Line{Name: name, Size: 256, Live: func(at float64) float64 { return bytes * at }}
	}
	for want, lines := range map[string][]histories.Line{
		"fmt.Sprintf print.go:240 ← main.large large.go:1\n":            {leak("large", 50*mib)},
		"fmt.Sprintf print.go:240 ← main.large large.go:1 and others\n": {leak("small", 5*mib), leak("large", 50*mib)},
	} {
		x := (&histories.Program{Duration: 100 * time.Second, Ticks: 100, Lines: lines}).Record(1, 1)
		x.Frames = append(x.Frames, index.Frame{Function: "fmt.Sprintf", File: "fmt/print.go", Line: 240})
		for _, e := range x.Entries() {
			caller := &x.Frames[e.Stack[0]]
			caller.File, caller.Line = strings.TrimPrefix(caller.Function, "main.")+".go", 1
			e.Stack = append([]uint32{uint32(len(x.Frames) - 1)}, e.Stack...)
		}
		if text := Text(x, Options{By: index.ByLine}, 0); !strings.Contains(text, want) {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}

func TestAFewSamplesAreNoVerdict(t *testing.T) {
	x := run(512<<10, 2*mib, lateLeak)
	if text := Text(x, byFunction, 0); !strings.Contains(text, "Nothing keeps growing. Growth of under about 4.50 MiB") {
		t.Error(text)
	}
}

func TestSeededHistories(t *testing.T) {
	right := 0
	for seed := range uint64(100) {
		c, want := histories.Seeded(seed), ""
		if c.LeakBytes > 0 {
			want = "main.subject;"
		}
		if names(Find(c.Record(4096, seed), byFunction)) == want {
			right++
		}
	}
	if right < 95 {
		t.Errorf("%d of 100 verdicts are right", right)
	}
}

func TestTooShortToTell(t *testing.T) {
	x := run(1, 50*mib, lateLeak)
	for i := range x.Timeline.Moments {
		x.Timeline.Moments[i].Collection = int64(i / 30)
	}
	if text := Text(x, byFunction, 0); !strings.Contains(text, "Too short to tell") || !strings.Contains(text, "this has 3.") || strings.Contains(text, "Nothing") {
		t.Error(text)
	}
}

func TestAProcessThatSleepsKeepsItsRate(t *testing.T) {
	x := run(1, 50*mib, lateLeak)
	for i := 75; i < 100; i++ {
		m := &x.Timeline.Moments[i]
		m.Time, m.Elapsed = m.Time.Add(time.Hour), m.Elapsed+time.Hour
	}
	if text := Text(x, byFunction, 0); !strings.Contains(text, "1.00 MiB/s") || !strings.Contains(text, "Rates leave out 1h00m") {
		t.Error(text)
	}
}

func TestAClockThatJumpsChangesNoVerdict(t *testing.T) {
	for _, jump := range []time.Duration{-time.Hour, time.Hour} {
		x := run(1, 50*mib, lateLeak)
		for i := 75; i < 100; i++ {
			x.Timeline.Moments[i].Time = x.Timeline.Moments[i].Time.Add(jump)
		}
		if text := Text(x, byFunction, 0); !strings.Contains(text, "1.00 MiB/s") || !strings.Contains(text, "wall clock jumped by 1h00m") {
			t.Error(text)
		}
	}
}

func withAccount(x *index.Index, outside func(moment int) int64) *index.Index {
	for i := range x.Timeline.Moments {
		a := &x.Timeline.Moments[i].Account
		a.Live, a.Outside = x.Timeline.Total.At(i), outside(i)
		a.RSS = a.Size()
		x.Process.End = *a
	}
	return x
}

func TestALeakOutsideGoAndTheTimeUntilTheLimit(t *testing.T) {
	x := withAccount(run(1, 0, lateLeak), func(moment int) int64 { return int64(moment) * 10 * mib })
	x.Process.CgroupLimit = x.Process.End.RSS + 900*mib
	text := Text(x, byFunction, 0)
	if !strings.Contains(text, "10.0 MiB/s") || !strings.Contains(text, "1m30s  -     (outside Go)") || !strings.Contains(text, "reaches the cgroup limit in 1m30s") {
		t.Error(text)
	}
	if r := Find(x, Options{By: index.ByType, NoParts: true}); len(r.Findings) > 0 {
		t.Errorf("with no parts, found %s", names(r))
	}
}

func TestACacheThatFilledAndWentIdle(t *testing.T) {
	x := withAccount(run(1, 400*mib, func(at float64) float64 { return min(2*at, 1) }), func(int) int64 { return 0 })
	for i := 50; i < 100; i++ {
		x.Timeline.Moments[i].Collection = 50
	}
	if r := Find(x, byFunction); len(r.Findings) > 0 {
		t.Errorf("found %s", names(r))
	}
}

func TestALeakThatTopLeftOutIsStillSeen(t *testing.T) {
	if r := Find(run(1, 50*mib, lateLeak).Top(1, index.InuseSpace), byFunction); names(r) != SmallStacks+";" {
		t.Errorf("found %s", names(r))
	}
}

func TestAnyTimelineGetsAVerdict(t *testing.T) {
	for _, spoil := range []func(*index.Timeline){
		func(t *index.Timeline) { slices.Reverse(t.Moments) },
		func(t *index.Timeline) { clear(t.Moments) },
		func(t *index.Timeline) { t.Moments = t.Moments[:1] },
		func(t *index.Timeline) { t.Total.Live = nil },
		func(t *index.Timeline) { t.Moments[50].Elapsed = math.MinInt64 },
	} {
		x := run(1, 50*mib, lateLeak)
		spoil(x.Timeline)
		if text := Text(x, byFunction, 0); !strings.HasPrefix(text, "Timeline of") || strings.Contains(text, "NaN") {
			t.Error(text)
		}
	}
}

func TestUnits(t *testing.T) {
	got := []string{Rate(5e6), Rate(2048), Rate(100), Rate(1), Duration(4200 * time.Millisecond), Duration(200 * time.Second), Duration(53 * time.Hour)}
	if want := []string{"4.77 MiB/s", "120 KiB/min", "352 KiB/h", "84.4 KiB/day", "4.2s", "3m20s", "2d5h"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
