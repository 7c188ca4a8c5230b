package recording

import (
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/allocprof/allocprof/stackcollect"
)

// undergo runs one ordeal to its end, and returns its recording and its stderr.
func undergo(t *testing.T, ordeal, rate string, env ...string) (path, stderr string) {
	t.Helper()
	path = tempRecording(t)
	_, stderr = startHog(t, path, rate, slices.Concat([]string{"env"}, env, []string{build(t, "ordeal", "ordeal"), ordeal})...).finish()
	return path, stderr
}

func outcome(t *testing.T, ordeal string, env ...string) *stackcollect.Profile {
	t.Helper()
	path, _ := undergo(t, ordeal, "1", env...)
	return read(t, path, "")
}

func ofType(p *stackcollect.Profile, name string) *stackcollect.Profile {
	return p.Filter(func(e *stackcollect.Entry) bool { return e.Type == "main."+name })
}

func expectCaveat(t *testing.T, p *stackcollect.Profile, part string, want bool) {
	t.Helper()
	if all := strings.Join(p.Caveats(), "\n"); strings.Contains(all, part) != want {
		t.Errorf("%q is to be among the caveats: %v\n%s", part, want, all)
	}
}

// expectObjects checks the live, recent and peak objects of a type.
func expectObjects(t *testing.T, p *stackcollect.Profile, name string, want [3]int64) {
	t.Helper()
	of := ofType(p, name)
	if got := [3]int64{of.Total.LiveObjects(), of.Recent.Objects, of.Peak.Objects}; got != want {
		t.Errorf("%s: live, recent and at the peak are %v, want %v", name, got, want)
	}
	if p.Total.LiveBytes() > p.Peak.Bytes {
		t.Errorf("%d bytes are live, above the peak of %d", p.Total.LiveBytes(), p.Peak.Bytes)
	}
}

func TestGarbageIsNotLive(t *testing.T) {
	p := outcome(t, "garbage")
	expectObjects(t, p, "kept", [3]int64{4000, 0, 4000})
	expectObjects(t, p, "scrap", [3]int64{0, 6000, 0})
	expectCaveat(t, p, "No collection has finished", false)
}

func TestNothingIsLiveBeforeACollection(t *testing.T) {
	p := outcome(t, "uncollected")
	expectObjects(t, p, "kept", [3]int64{0, 4000, 0})
	expectCaveat(t, p, "No collection has finished", true)
}

func TestKilledMidSweep(t *testing.T) {
	// The background sweeper may, rarely, get to the end first.
	for range 10 {
		path, _ := undergo(t, "mid-sweep", "1")
		if h := headerOf(t, path); h.Finished == h.Cycle {
			continue
		}
		p := read(t, path, "")
		expectObjects(t, p, "kept", [3]int64{20000, 0, 20000})
		expectObjects(t, p, "dropped", [3]int64{0, 0, 30000})
		expectObjects(t, p, "later", [3]int64{0, 40000, 0})
		if live := ofType(p, "scrap").Total.LiveObjects(); live != 0 {
			t.Errorf("%d objects of garbage are live", live)
		}
		return
	}
	t.Fatal("the program never died during a sweep")
}

func TestBornMarkedIsRecent(t *testing.T) {
	for range 20 {
		if path, stderr := undergo(t, "marking", "1"); stderr == "" {
			p := read(t, path, "")
			expectObjects(t, p, "kept", [3]int64{100_000, 0, 100_000})
			expectObjects(t, p, "scrap", [3]int64{0, 10, 0})
			return
		}
	}
	t.Fatal("the program never allocated while the collector marked")
}

func TestLateLeakKeepsItsLineAndType(t *testing.T) {
	p := outcome(t, "stacks")
	leak := ofType(p, "kept").Entries
	if len(leak) != 1 || leak[0].LiveObjects() != 4000 || leak[0].Stack[0].Function != "main.keep" || leak[0].Labels["route"] != "" {
		t.Fatalf("the leak is %+v", leak)
	}
	// Labels go first, and then callers.
	var whole, unlabelled, cut int64
	for _, e := range ofType(p, "crumb").Entries {
		switch labelled := e.Labels["route"] == "/"; {
		case e.Stack[0].Function != "main.scatter" || labelled && e.Overflow || e.Truncated:
			t.Fatalf("got %+v", e)
		case labelled:
			whole += e.Allocs
		case !e.Overflow:
			unlabelled += e.Allocs
		default:
			cut += e.Allocs
		}
	}
	if whole < 70_000 || unlabelled < 10_000 || whole+unlabelled+cut != 150_000 {
		t.Errorf("%d crumbs have all their detail, %d lack labels, and %d callers too", whole, unlabelled, cut)
	}
	expectCaveat(t, p, "lost their labels", true)
	expectCaveat(t, p, "lost their outer callers", true)
}

func TestOnlyTheCrowdedLabelIsFolded(t *testing.T) {
	crumbsBy := func(p *stackcollect.Profile, key string) map[string]int64 {
		counts := map[string]int64{}
		for _, e := range ofType(p, "crumb").Entries {
			counts[e.Labels[key]] += e.Allocs
		}
		return counts
	}
	expectRoutes := func(p *stackcollect.Profile) {
		t.Helper()
		if got := crumbsBy(p, "route"); len(got) != 3 || got["/0"] != 50_000 || got["/1"] != 50_000 || got["/2"] != 50_000 {
			t.Errorf("by route: %v", got)
		}
	}
	p := outcome(t, "requests")
	expectRoutes(p)
	if spans := crumbsBy(p, "span"); spans["0"] != 100 || spans[stackcollect.FoldedTag] != int64(150_000-100*(len(spans)-1)) {
		t.Errorf("by span: %d values, the first with %d crumbs, and %d folded", len(spans), spans["0"], spans[stackcollect.FoldedTag])
	}
	expectCaveat(t, p, `label "span"`, true)

	p = outcome(t, "requests", "ALLOCPROF_LABELS=tenant, route")
	expectRoutes(p)
	expectCaveat(t, p, "span", false)
	if n := len(ofType(p, "crumb").Entries); n != 300 {
		t.Errorf("with routes alone, crumbs have %d entries", n)
	}
	if got := crumbsBy(outcome(t, "requests", "ALLOCPROF_LABELS=none"), "route"); got[""] != 150_000 {
		t.Errorf("with no labels, by route: %v", got)
	}
}

func TestDepth(t *testing.T) {
	for setting, want := range map[string]int{"": 105, "20": 20} {
		e := ofType(outcome(t, "deep", "ALLOCPROF_DEPTH="+setting), "kept").Entries[0]
		if len(e.Stack) != want || e.Truncated != (setting != "") {
			t.Errorf("at depth %q: %d frames, truncated %v", setting, len(e.Stack), e.Truncated)
		}
	}
	if _, stderr := undergo(t, "deep", "", "ALLOCPROF_DEPTH=129"); !strings.Contains(stderr, "ALLOCPROF_DEPTH=129 is not a number of frames from 1 to 128") {
		t.Errorf("on stderr: %q", stderr)
	}
}

func TestForeignPointerInTheLabelSlot(t *testing.T) {
	p := outcome(t, "foreign-labels")
	if entries := ofType(p, "kept").Entries; len(entries) != 1 || entries[0].Allocs != 50 || len(entries[0].Labels) > 0 {
		t.Errorf("got %+v", entries)
	}
	expectCaveat(t, p, "in place of its pprof labels", true)
}

func TestTinyObjectsGoOnSharingBlocks(t *testing.T) {
	const bytes = 2_000_000
	for _, rate := range []int{2, 512, 4096, 64 << 10} {
		path, stderr := undergo(t, "short-strings", strconv.Itoa(rate))
		if heap, _ := strconv.Atoi(stderr); heap < bytes*99/100 || heap > bytes*102/100 {
			t.Errorf("at rate %d, the strings take %q bytes of heap", rate, stderr)
		}
		live := read(t, path, "").Filter(func(e *stackcollect.Entry) bool {
			return e.Type == "string" && e.Stack[0].Function == "main.keepShortStrings"
		}).Total.LiveBytes()
		if sigma := math.Sqrt(bytes * float64(max(rate, 2048))); live == 0 || math.Abs(float64(live-bytes)) > 6*sigma {
			t.Errorf("at rate %d, %d bytes of strings are live; want %d ± 6 × %.0f", rate, live, bytes, sigma)
		}
	}
}

func TestFatalAllocationIsNamed(t *testing.T) {
	if strconv.IntSize < 64 {
		t.Skip("the size does not fit an int")
	}
	path, stderr := undergo(t, "too-much", "1073741824")
	if !strings.Contains(stderr, "out of memory") {
		t.Fatalf("the program did not run out of memory:\n%s", stderr)
	}
	p := read(t, path, "")
	top := p.Group(stackcollect.ByFunction).Top(1, stackcollect.AllocSpace)[0]
	if top.Name != "main.askTooMuch" || p.Recent.Bytes < 128<<30 {
		t.Errorf("the top is %+v, of %+v", top, p.Total)
	}
	expectCaveat(t, p, "died asking for 128 GiB at main.askTooMuch", true)
}

func TestPluginIsNoted(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil {
		t.Skip("builds with gcc")
	}
	path := tempRecording(t)
	startHog(t, path, "1", build(t, "plugin/host", "host"), build(t, "plugin/shelf", "shelf.so", "-buildmode=plugin")).finish()
	expectCaveat(t, read(t, path, ""), "a plugin", true)
	expectCaveat(t, outcome(t, "deep"), "a plugin", false)
}

func TestKillIsDatedWithoutACollection(t *testing.T) {
	path := tempRecording(t)
	h := startHog(t, path, "", build(t, "ordeal", "ordeal"), "spin")
	running := time.Now()
	for deadline := running.Add(time.Minute); headerOf(t, path).End.Time < running.UnixNano() && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	check(t, h.Process.Kill())
	h.finish()
	if p := read(t, path, ""); p.Start.Add(p.Duration).Before(running) || !p.BeforeFirstGC {
		t.Errorf("it ran at %v, but the window is from %v for %v", running, p.Start, p.Duration)
	}
}

func TestHowItEnded(t *testing.T) {
	hog, ordeal := buildHog(t, "hog"), build(t, "ordeal", "ordeal")
	for want, command := range map[string][]string{
		"exited with status 0": {hog, "return"},
		"exited with status 3": {hog, "exit"},
		"exited with status 7": {ordeal, "syscall-exit"},
		"crashed":              {hog, "panic"},
		"died of signal 15":    {ordeal, "terminated"},
		"was killed":           {ordeal, "garbage"},
	} {
		path, before := tempRecording(t), time.Now()
		h := startHog(t, path, "", command...)
		h.finish()
		p := read(t, path, "")
		expectCaveat(t, p, want, true)
		expectCaveat(t, p, filepath.Base(command[0])+" (pid "+strconv.Itoa(h.Process.Pid)+") ran from", true)
		if end := p.Start.Add(p.Duration); p.Start.Before(before) || p.Duration <= 0 || end.After(time.Now()) {
			t.Errorf("%s: from %v for %v", want, p.Start, p.Duration)
		}
	}
}
