package explain_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/analysis/growth"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/render"
)

// surveyed is a recording whose heap is all from main.load.
func surveyed(s model.Survey, account func(second int) model.Account) *explain.Evidence {
	x := recording(account, stack{"main.load", typed("[]byte"), func(second int) float64 { return float64(account(second).Live) / mib }})
	x.Process.Survey = &s
	return &explain.Evidence{Heap: x}
}

func constantly(a model.Account) func(int) model.Account { return func(int) model.Account { return a } }

func screenOf(f *explain.Findings) string {
	return strings.Join(strings.Fields(render.Explain(f).Text()), " ")
}

func wantOnScreen(t *testing.T, f *explain.Findings, words string) {
	t.Helper()
	if screen := screenOf(f); !strings.Contains(screen, words) {
		t.Errorf("the screen lacks %q: %s", words, screen)
	}
}

func TestTheCollectorsSettings(t *testing.T) {
	// Sizes are in hundredths, since GOMEMLIMIT keeps 3 % free. The live heap is 97 units.
	const unit = 1 << 20 / 100 * 100
	const live = 97 * unit
	for name, c := range map[string]struct {
		gogc, gcs                     int64
		cpuShare, forced              float64
		garbage, goLimit, cgroupLimit int64
		restless                      *explain.Restless
		pacing                        *explain.Pacing
		says                          string
	}{
		"the default": {gogc: 100, garbage: live, pacing: &explain.Pacing{Goal: 2 * live, GOGC: 50, Limit: 150 * unit, Saved: live / 2},
			says: "GOGC=100 lets the heap reach 194 MiB before each GC. GOGC=50 or GOMEMLIMIT=150MiB would save 48.5 MiB"},
		"tuned already": {gogc: 40, garbage: live * 4 / 10},
		"high, and no burst": {gogc: 400, garbage: 4 * live,
			pacing: &explain.Pacing{Goal: 5 * live, GOGC: 200, Limit: 300 * unit, Saved: 2 * live}},
		"off": {gogc: -1, garbage: 9 * live, pacing: &explain.Pacing{Cause: explain.ByNothing}, says: "never collected"},
		"by the limit alone": {gogc: -1, garbage: 2 * live, goLimit: 300 * unit,
			pacing: &explain.Pacing{Cause: explain.ByLimit, Goal: 3 * live, Limit: 200 * unit, Saved: live}},
		"no GC before the kill": {gogc: 100, cgroupLimit: 150 * unit,
			pacing: &explain.Pacing{Cause: explain.PastCgroup, Goal: 2 * live, Limit: 135 * unit}, says: "can get it killed"},
		"kept under the cgroup's limit": {gogc: 100, cgroupLimit: 150 * unit, goLimit: 135 * unit},
		"over the limit": {gogc: 100, gcs: 140, goLimit: 90 * unit, restless: &explain.Restless{ByLimit: true, IsBusy: true, Limit: 150 * unit},
			says: "Nothing is growing over 19.0s, but the collector never rests. The live heap of 97.0 MiB is over GOMEMLIMIT"},
		"over the limit, and idle": {gogc: 100, goLimit: 90 * unit, restless: &explain.Restless{ByLimit: true, Limit: 150 * unit},
			says: "but the collector is short of room"},
		"near both limits": {gogc: 100, gcs: 30, goLimit: 105 * unit, cgroupLimit: 120 * unit,
			restless: &explain.Restless{ByLimit: true, IsBusy: true, Room: live / 20}, says: "no room for a higher GOMEMLIMIT"},
		"too much garbage": {gogc: 10, gcs: 90, cpuShare: 0.3, restless: &explain.Restless{IsBusy: true, Room: live / 10, Limit: 150 * unit},
			says: "GOGC=40 would take 29.1 MiB more"},
		"forced GCs":                 {gogc: 100, gcs: 90, cpuShare: 0.3, forced: 0.9},
		"forced GCs, and no others":  {gogc: -1, gcs: 90, cpuShare: 0.3, forced: 1},
		"forced GCs, and a low GOGC": {gogc: 10, gcs: 90, cpuShare: 0.3, forced: 0.9},
		"many cheap GCs":             {gogc: 10, gcs: 90, cpuShare: 0.05},
	} {
		t.Run(name, func(t *testing.T) {
			collector := model.Collector{GOGC: c.gogc, HasGOGC: true, RecentGCs: c.gcs, CPUShare: c.cpuShare, ForcedShare: c.forced}
			e := surveyed(model.Survey{Collector: collector}, constantly(model.Account{Live: live, Free: c.garbage}))
			e.Heap.Process.GoLimit, e.Heap.Process.CgroupLimit = c.goLimit, c.cgroupLimit
			f := want(t, e, growth.Level, suspect{size: 96.99, madeAt: "main.load"})
			if d := f.Diagnoses; !reflect.DeepEqual(d, explain.Diagnoses{Restless: c.restless, Pacing: c.pacing}) {
				t.Errorf("got %+v and %+v, want %+v and %+v", d.Restless, d.Pacing, c.restless, c.pacing)
			}
			wantOnScreen(t, f, c.says)
		})
	}
}

func TestALeakIsNotBlamedOnGOGC(t *testing.T) {
	e := surveyed(model.Survey{Collector: model.Collector{GOGC: 100, HasGOGC: true}}, func(second int) model.Account {
		return model.Account{Live: int64(second) * 10 * mib, Recent: int64(second) * 10 * mib}
	})
	if f := explain.Find(e, 0); f.Verdict.Kind != growth.Growing || f.Diagnoses != (explain.Diagnoses{}) {
		t.Errorf("got %+v and %+v", f.Verdict, f.Diagnoses)
	}
}

func TestABurstHasItsLine(t *testing.T) {
	for name, c := range map[string]struct {
		from, to int
		isInLast bool
	}{"long over": {8, 9, false}, "since the last GC": {20, 20, true}} {
		upload := func(second int) float64 { return float64(200 * bool2int(c.from <= second && second <= c.to)) }
		e := &explain.Evidence{
			Heap: recording(func(second int) model.Account { return model.Account{Live: int64(300+upload(second)) * mib} },
				stack{"main.load", typed("[]byte"), level(300)}, stack{"io.ReadAll main.upload", typed("[]byte"), upload}),
			Held: graph(21, holding{"main.catalog|[i]", "main.load", "[]byte", 300}),
		}
		b := explain.Find(e, 0).Diagnoses.Burst
		if b == nil || b.Peak != 500*mib || b.Now != 300*mib || b.IsInLastGC != c.isInLast ||
			len(b.MadeAt) != 1 || b.MadeAt[0].Line.Function != "main.upload" {
			t.Errorf("%s: got %+v", name, b)
		}

		// The catalogue has the most at the peak, and a graph with no samples cannot clear it.
		e.Held = graph(21, holding{"main.catalog|[i]", "", "[]byte", 300})
		if b := explain.Find(e, 0).Diagnoses.Burst; b == nil || len(b.MadeAt) > 0 && b.MadeAt[0].Line.Function != "main.upload" {
			t.Errorf("%s, with no samples: got %+v", name, b)
		}
	}
}

func bool2int(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func TestTheFileCacheMustBeTheProcesssDoing(t *testing.T) {
	log := model.File{Path: "/var/log/access.log", Bytes: 80 * mib}
	for name, c := range map[string]struct {
		survey           model.Survey
		perSecond, limit int64
		want             *explain.Cache
	}{
		"in a container": {model.Survey{CgroupRest: 110 * mib}, 4 * mib, 0,
			&explain.Cache{Bytes: 280 * mib, Gain: 40 * mib, Over: 10 * time.Second}},
		"level, up to its limit":   {model.Survey{CgroupRest: 110 * mib}, 0, 310 * mib, &explain.Cache{Bytes: 200 * mib}},
		"level, with no limit":     {model.Survey{CgroupRest: 110 * mib}, 0, 0, nil},
		"among others":             {model.Survey{CgroupRest: 900 * mib}, 4 * mib, 0, nil},
		"among others, with a log": {model.Survey{CgroupRest: 900 * mib, OpenFile: log}, 0, 0, &explain.Cache{Bytes: 200 * mib, File: log}},
	} {
		e := surveyed(c.survey, func(second int) model.Account {
			return model.Account{Live: 90 * mib, Files: 10 * mib, FileCache: 210*mib + c.perSecond*int64(second)}
		})
		e.Heap.Process.CgroupLimit = c.limit
		f := want(t, e, growth.Level, suspect{size: 90, madeAt: "main.load"})
		if !reflect.DeepEqual(f.Diagnoses.Cache, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, f.Diagnoses.Cache, c.want)
		}
	}
}

func TestTheBinaryIsNoSuspect(t *testing.T) {
	files := func(second int) model.Account { return model.Account{Live: 10 * mib, Files: int64(60+second) * mib} }
	heap := suspect{size: 10, madeAt: "main.load"}
	want(t, surveyed(model.Survey{Code: 80 * mib}, files), growth.Level, heap)

	s := model.Survey{IsMeasured: true, Code: 50 * mib, Files: []model.File{{Path: "/srv/ranges.db", Bytes: 30 * mib, Mappings: 15}}}
	f := want(t, surveyed(s, files), growth.Growing, suspect{size: 30, rate: 1, part: growth.PartOfProcess(model.PartFiles)}, heap)
	wantOnScreen(t, f, "/srv/ranges.db: 30.0 MiB, mapped 15 times")
}

func TestOneLookAtAPidSeesWhatGraphsCannot(t *testing.T) {
	e := surveyed(model.Survey{}, constantly(model.Account{Live: 10 * mib, Outside: 60 * mib}))
	e.Heap.Timeline, e.Heap.Process.Start, e.Source = nil, model.Account{Live: 10 * mib, Outside: 40 * mib}, explain.FromProcess
	e.Held = graph(21, holding{"main.catalog|[i]", "main.load", "[]byte", 10})
	e.AddEarlier(graph(6, holding{"main.catalog|[i]", "main.load", "[]byte", 10}))
	if v := explain.Find(e, 0).Verdict; v.Kind != growth.Unknown || v.Risen != 20*mib {
		t.Errorf("got %+v", v)
	}
}

func TestWhatIsOutsideGo(t *testing.T) {
	call := []model.Frame{
		{Function: "main._Cfunc_render", File: "_cgo_gotypes.go"}, {Function: "main.renderAll", File: "app/main.go", Line: 7},
	}
	for name, c := range map[string]struct {
		survey       model.Survey
		threads      explain.OfThreads
		says, avoids string
	}{
		"stacks": {model.Survey{Threads: model.Threads{Count: 200, StackBytes: 90 * mib, Call: call}},
			explain.AreThreads, "C.render ← main.renderAll main.go:7", "malloc"},
		"stacks, after the end": {model.Survey{IsRecorded: true, C: model.CUnseen, Threads: model.Threads{Count: 200}},
			explain.MaybeThreads, "perhaps the stacks of 200 OS threads", "ALLOCPROF_RECORD"},
		"small stacks": {model.Survey{C: model.CUnseen, Threads: model.Threads{Count: 200, StackBytes: 3 * mib}},
			explain.NotThreads, "Import sampler/cmalloc and record", "threads"},
		"recorded": {model.Survey{IsRecorded: true, C: model.CUnseen},
			explain.NotThreads, "Import sampler/cmalloc,", "ALLOCPROF_RECORD"},
		"imported":              {model.Survey{C: model.CSeen}, explain.NotThreads, "ALLOCPROF_RECORD) names malloc's", "Import"},
		"imported and recorded": {model.Survey{IsRecorded: true, C: model.CSeen}, explain.NotThreads, "in no live block", "cmalloc"},
		"no C":                  {model.Survey{C: model.NoC, Threads: model.Threads{Count: 200}}, explain.NotThreads, "so it is mmap", "malloc"},
	} {
		f := explain.Find(surveyed(c.survey, constantly(model.Account{Live: 10 * mib, Outside: 100 * mib})), 1)
		screen, got := screenOf(f), f.Suspects[0].OfThreads(&f.Process)
		if got != c.threads || !strings.Contains(screen, c.says) || strings.Contains(screen, c.avoids) {
			t.Errorf("%s: got %d, want %d, with %q and without %q: %s", name, got, c.threads, c.says, c.avoids, screen)
		}
	}
}

func TestNoStepAsksForWhatIsThere(t *testing.T) {
	for _, source := range []explain.Source{explain.FromRecording, explain.FromURL, explain.FromWithin, explain.FromProcess} {
		for bits := range 16 {
			isRecorded, isWatched, forcesGC, hasEnded := bits&1 != 0 || source == explain.FromRecording, bits&2 != 0, bits&4 != 0, bits&8 != 0
			e := surveyed(model.Survey{IsRecorded: isRecorded}, constantly(model.Account{Live: 10 * mib, Unused: 90 * mib, Outside: 90 * mib}))
			e.Heap.Timeline, e.Source, e.ForcedGC = nil, source, forcesGC
			e.Watched = time.Duration(bool2int(isWatched)) * time.Minute
			if hasEnded && source == explain.FromRecording {
				e.Run = model.Run{Pid: 1, Ending: model.Exited}
			}
			screen := screenOf(explain.Find(e, 0))
			for words, isThere := range map[string]bool{
				"ALLOCPROF_RECORD": isRecorded, "and record": isRecorded, "seconds 60": isWatched, "seconds=60": isWatched,
				"add ?gc=1": forcesGC, "Watch the": e.Run.Ended(),
			} {
				if isThere && strings.Contains(screen, words) || !strings.Contains(screen, "Is it growing? ") {
					t.Errorf("with %+v, it asks for %q: %s", e.Circumstances, words, screen)
				}
			}
		}
	}
}

func TestThreadsAndTheirRecordsAreOneSuspect(t *testing.T) {
	const made = "runtime.allocm runtime.newm"
	// Alone, a curve that has stopped for so long is level.
	account := func(second int) model.Account {
		return model.Account{Live: 2 * mib, Outside: int64(min(second-1, 10)) * 10 * mib}
	}
	x := recording(account, stack{made, typed("runtime.m"), func(second int) float64 { return rising(second) / 10 }})
	x.Process.Survey = &model.Survey{Threads: model.Threads{Count: 200, StackBytes: 100 * mib}}
	threads := suspect{size: 100, rate: 5, part: growth.PartOfProcess(model.PartOutside)}
	want(t, &explain.Evidence{Heap: x}, growth.Growing, threads)
	want(t, &explain.Evidence{Heap: x, Held: graph(20, holding{"runtime.allm", made, "runtime.m", 2})}, growth.Growing, threads)
}
