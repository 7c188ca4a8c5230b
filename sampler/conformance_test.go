package sampler_test

import (
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

// conformanceCase checks one rule on whichever engine this binary has. Where
// an engine lacks a feature, the case checks that it is absent.
type conformanceCase struct {
	name, rule string
	run        func(*testing.T)
}

func TestConformance(t *testing.T) {
	for _, c := range slices.Concat(windowCases, liveCases, dumpCases, stackCases, estimateCases, typeCases, tagCases, timeCases, offHeapCases, misuseCases) {
		t.Run(c.name, func(t *testing.T) {
			t.Cleanup(func() {
				if t.Failed() {
					t.Logf("rule (hooked: %v): %s", sampler.Hooked(), c.rule)
				}
			})
			c.run(t)
		})
	}
}

// open starts a session at rate 1, unless opts say otherwise.
func open(t *testing.T, opts ...sampler.Option) *sampler.Session {
	t.Helper()
	s, err := sampler.Start(append([]sampler.Option{sampler.Rate(1)}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func read(t *testing.T, snapshotOrStop func() (*stackcollect.Profile, error)) *stackcollect.Profile {
	t.Helper()
	p, err := snapshotOrStop()
	if err != nil {
		t.Fatal(err)
	}
	checkWellFormed(t, p)
	return p
}

// record returns the profile of work.
func record(t *testing.T, work func(), opts ...sampler.Option) *stackcollect.Profile {
	t.Helper()
	s := open(t, opts...)
	work()
	return read(t, s.Stop)
}

var libraryFunction = regexp.MustCompile(`^github\.com/allocprof/allocprof/(sampler|stackcollect|dump|internal/[a-z/]+)\.`)

// checkWellFormed checks what holds of every profile.
func checkWellFormed(t *testing.T, p *stackcollect.Profile) {
	t.Helper()
	var total stackcollect.Stats
	for i, e := range p.Entries {
		total.Add(e.Stats)
		if e.Allocs <= 0 || e.Frees < 0 || e.LiveObjects() < 0 || e.LiveBytes() < 0 {
			t.Errorf("entry %d has impossible figures: %+v", i, e)
		}
		if i > 0 && e.LiveBytes() > p.Entries[i-1].LiveBytes() {
			t.Errorf("entry %d has more live bytes than the one before it", i)
		}
		for _, f := range e.Stack {
			if libraryFunction.MatchString(f.Function) || strings.HasPrefix(f.Function, "runtime.mallocgc") {
				t.Errorf("entry %d shows %s", i, f.Function)
			}
		}
	}
	expect(t, "Total against the sum of the entries", p.Total, total)
	expect(t, "Engine", p.Engine, byEngine(stackcollect.EnginePlain, stackcollect.EngineHooked))
}

func byEngine[T any](plain, hooked T) T {
	if sampler.Hooked() {
		return hooked
	}
	return plain
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func expectCaveat(t *testing.T, p *stackcollect.Profile, words string, want bool) {
	t.Helper()
	if all := strings.Join(p.Caveats(), "\n"); strings.Contains(all, words) != want {
		t.Errorf("caveats mention %q: want %v, in\n%s", words, want, all)
	}
}

// sigmas bounds every statistical check. A true estimate fails it about twice
// in a thousand million runs.
const sigmas = 6

// expectEstimate checks the estimated bytes of count objects of one size.
func expectEstimate(t *testing.T, what string, got int64, count, size, rate int) {
	t.Helper()
	sigma := trueError(count, size, rate)
	if off := (float64(got) - float64(count)*float64(size)) / sigma; math.Abs(off) > sigmas {
		t.Errorf("%s: %d bytes is %.1f sigma from %d × %d", what, got, off, count, size)
	}
}

func trueError(count, size, rate int) float64 {
	p := 1 - math.Exp(-float64(size)/float64(rate))
	return float64(size) * math.Sqrt(float64(count)*(1-p)/p)
}

// counted returns the exact figures of objects of one size.
func counted(allocs, frees, size int64) stackcollect.Stats {
	return stackcollect.Stats{Allocs: allocs, Frees: frees, AllocBytes: allocs * size, FreeBytes: frees * size}
}

func shortName(f stackcollect.Frame) string {
	_, name, _ := strings.Cut(f.Function, "sampler_test.")
	return name
}

// at returns the entries that a function of this package allocated itself.
func at(p *stackcollect.Profile, function string) *stackcollect.Profile {
	return p.Filter(func(e *stackcollect.Entry) bool { return len(e.Stack) > 0 && shortName(e.Stack[0]) == function })
}

func tagged(p *stackcollect.Profile, tag string) *stackcollect.Profile {
	return p.Filter(func(e *stackcollect.Entry) bool { return e.Tag == tag })
}

func sumOf(p *stackcollect.Profile) (sum stackcollect.Sum) {
	for i := range p.Entries {
		sum.Add(p.Entries[i].Sum())
	}
	return sum
}

func onlyEntry(t *testing.T, p *stackcollect.Profile) stackcollect.Entry {
	t.Helper()
	if len(p.Entries) != 1 {
		t.Fatalf("got %d entries, want 1: %+v", len(p.Entries), p.Entries)
	}
	return p.Entries[0]
}

// fill makes an object in each slot. Slots are made ahead, so that a case
// allocates nothing else at this site.
//
//go:noinline
func fill(slots [][]byte, size int) {
	for i := range slots {
		slots[i] = make([]byte, size)
	}
}

// fillOther is a second site.
//
//go:noinline
func fillOther(slots [][]byte, size int) {
	for i := range slots {
		slots[i] = make([]byte, size)
	}
}

// churn makes objects that die at once.
//
//go:noinline
func churn(count, size int) {
	var last []byte
	for range count {
		last = make([]byte, size)
		escape(last)
	}
}

// escape is opaque to the compiler, so its argument must be on the heap.
var escape = func([]byte) {}

// beneath calls f under so many more frames.
//
//go:noinline
func beneath(frames int, f func()) {
	if frames <= 1 {
		f()
		return
	}
	beneath(frames-1, f)
}

// inOwnProcess runs a case that spoils its process, such as by using up the
// tags, in a child.
func inOwnProcess(run func(*testing.T)) func(*testing.T) {
	const variable = "ALLOCPROF_TEST_CHILD"
	return func(t *testing.T) {
		if os.Getenv(variable) == t.Name() {
			run(t)
			return
		}
		words := append(strings.Fields(os.Getenv("ALLOCPROF_TEST_EMULATOR")),
			os.Args[0], "-test.v", "-test.run=^"+strings.ReplaceAll(t.Name(), "/", "$/^")+"$")
		child := exec.Command(words[0], words[1:]...)
		child.Env = append(os.Environ(), variable+"="+t.Name())
		if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
			t.Errorf("child: %v\n%s", err, out)
		}
	}
}
