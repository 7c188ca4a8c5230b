package sampler_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

var stackCases = []conformanceCase{
	{"StackMatchesCallers", "a stack is the allocating line and its callers, inlined ones too, at any depth", caseStackMatchesCallers},
	{"OneLineOneEntry", "one line is one entry, whatever path it takes through the allocator", caseOneLineOneEntry},
	{"DeepStacks", "stacks that differ below the depth share one entry, marked as cut", caseDeepStacks},
	{"DeepStacksAcrossWindows", "deep stacks with one start and equal counts are not confused", caseDeepStacksAcrossWindows},
	{"BeyondMaxDepth", "a stack deeper than the deepest depth is marked as cut", caseBeyondMaxDepth},
	{"Overflow", "stacks past the cap share one entry, and the total is whole", inOwnProcess(caseOverflow)},
	{"AfterFault", "a stack under a recovered nil dereference has every caller, at its line", caseAfterFault},
	{"ManySizes", "the sizes of one line do not crowd out the next line", caseManySizes},
}

type stackProbe struct {
	pcs    [128]uintptr
	depth  int
	object []byte
}

//go:noinline
func (p *stackProbe) allocate() {
	p.object, p.depth = make([]byte, 64), runtime.Callers(1, p.pcs[:])
}

//go:noinline
func (p *stackProbe) descend(levels int) {
	if levels == 0 {
		p.allocate()
		return
	}
	p.inlinedOuter(levels - 1)
}

func (p *stackProbe) inlinedOuter(levels int) { p.inlinedInner(levels) }
func (p *stackProbe) inlinedInner(levels int) { p.descend(levels) }

func caseStackMatchesCallers(t *testing.T) {
	// Each count of extra frames moves the inlined calls across the 32nd frame.
	for _, shape := range [][2]int{{1, 1}, {30, 1}, {30, 2}, {30, 3}, {7, 30}} {
		probe := new(stackProbe)
		viaWrapper := probe.descend
		p := record(t, func() { beneath(shape[1], func() { viaWrapper(shape[0]) }) }, sampler.Depth(128))
		expectProbedStack(t, onlyEntry(t, at(p, "(*stackProbe).allocate")), probe)
	}
}

func expectProbedStack(t *testing.T, e stackcollect.Entry, probe *stackProbe) {
	t.Helper()
	type place struct {
		function, file string
		line           int
	}
	var got, want []place
	for _, f := range e.Stack {
		got = append(got, place{f.Function, f.File, f.Line})
	}
	frames := runtime.CallersFrames(probe.pcs[:probe.depth])
	for f, more := frames.Next(); more; f, more = frames.Next() { // the last is goexit
		want = append(want, place{f.Function, f.File, f.Line})
	}
	if !slices.Equal(got, want) || e.Truncated {
		t.Errorf("cut %v: got\n%v\nwant\n%v", e.Truncated, got, want)
	}
}

func caseOneLineOneEntry(t *testing.T) {
	p := record(t, func() {
		for _, size := range []int{64, 1024, 64 << 10} {
			churn(1, size)
		}
	})
	expect(t, "bytes", onlyEntry(t, at(p, "churn")).AllocBytes, 64+1024+64<<10)
}

// fromTwoRoots allocates at the end of two stacks that differ only at the root.
func fromTwoRoots(frames, first, second int) {
	count := first
	work := func() { churn(count, 64) }
	beneath(frames, work)
	count = second
	beneath(frames, work)
}

func caseDeepStacks(t *testing.T) {
	work := func() { fromTwoRoots(100, 3, 2) }
	deep := at(record(t, work, sampler.Depth(128)), "churn")
	expect(t, "entries at Depth(128)", len(deep.Entries), 2)
	for i, e := range deep.Entries {
		expect(t, "allocations", e.Allocs, int64(3-i))
		expect(t, "cut", e.Truncated, false)
	}
	e := onlyEntry(t, at(record(t, work), "churn"))
	expect(t, "frames by default", len(e.Stack), 32)
	expect(t, "allocations", e.Allocs, 5)
	expect(t, "cut", e.Truncated, true)
}

func caseDeepStacksAcrossWindows(t *testing.T) {
	var lines []int
	for _, counts := range [][2]int{{7, 0}, {0, 7}, {7, 0}} {
		p := record(t, func() { fromTwoRoots(60, counts[0], counts[1]) }, sampler.Depth(128))
		e := onlyEntry(t, at(p, "churn"))
		expect(t, "allocations", e.Allocs, 7)
		root := slices.IndexFunc(e.Stack, func(f stackcollect.Frame) bool { return shortName(f) == "fromTwoRoots" })
		lines = append(lines, e.Stack[root].Line)
	}
	expect(t, "lines of the roots", [2]int{lines[1] - lines[0], lines[2] - lines[0]}, [2]int{2, 0})
}

func caseBeyondMaxDepth(t *testing.T) {
	p := record(t, func() { beneath(300, func() { churn(1, 64) }) }, sampler.Depth(128))
	e := onlyEntry(t, at(p, "churn"))
	if !e.Truncated || len(e.Stack) < 120 || len(e.Stack) > 128 {
		t.Errorf("%d frames, cut %v", len(e.Stack), e.Truncated)
	}
}

// parseNested takes a different way down for each path, like a recursive parser.
//
//go:noinline
func parseNested(path, levels int) {
	switch {
	case levels == 0:
		churn(1, 64)
	case path&1 == 0:
		parseNested(path>>1, levels-1)
	default:
		parseNested(path>>1, levels-1)
	}
}

func caseOverflow(t *testing.T) {
	p := record(t, func() {
		sampler.Scope("parse", func() {
			for path := range 50_000 {
				parseNested(path, 16)
			}
		})
	}, sampler.MaxStacks(1000), sampler.OnlyScoped())
	expect(t, "entries", len(p.Entries), 1001)
	expect(t, "total", p.Total, counted(50_000, 50_000, 64))
	expect(t, "overflow", onlyEntry(t, p.Filter(func(e *stackcollect.Entry) bool { return e.Overflow })).Allocs, 49_000)
	expectCaveat(t, p, "49000 allocations are in the overflow entry", true)
}

// dereference has no frame of its own, so frame pointers would skip its caller.
//
//go:noinline
func dereference(p *int) int {
	return *p
}

//go:noinline
func callDereference() int { return dereference(nil) + 1 }

func caseAfterFault(t *testing.T) {
	probe := new(stackProbe)
	p := record(t, func() {
		defer func() {
			_ = recover()
			probe.allocate()
		}()
		callDereference()
	})
	expectProbedStack(t, onlyEntry(t, at(p, "(*stackProbe).allocate")), probe)
}

// reserve leaves its memory untouched, so that it costs little.
//
//go:noinline
func reserve(size int) { new(strings.Builder).Grow(size) }

func caseManySizes(t *testing.T) {
	if raceDetector {
		t.Skip("the race detector would write the shadow of 30 GiB")
	}
	inOwnProcess(allocateManySizes)(t)
}

func allocateManySizes(t *testing.T) {
	// Together these are more sites than the table has.
	const page, fewestPages, sizes, stacks = 8192, 65, 800, 12
	var ballast strings.Builder // spares a collection for each object
	ballast.Grow(256 << 20)
	kept := make([][]byte, 1000)
	p := record(t, func() {
		for i := range sizes * stacks {
			beneath(i%stacks, func() { reserve((fewestPages + i/stacks) * page) })
		}
		fill(kept, 4096)
	}, sampler.MaxStacks(100))
	runtime.KeepAlive(kept)
	runtime.KeepAlive(&ballast)
	next := onlyEntry(t, at(p, "fill"))
	expect(t, "the next line", next.Stats, counted(1000, 0, 4096))
	expect(t, "its callers are lost", next.Overflow, false)
	reserved := p.Filter(func(e *stackcollect.Entry) bool { return e.AllocBytes > 1<<30 }).Total
	expect(t, "objects of many sizes", reserved.Allocs, sizes*stacks)
	expectWithinPercent(t, "their bytes", reserved.AllocBytes, stacks*sizes*(2*fewestPages+sizes-1)/2*page)
	expectCaveat(t, p, "are rounded", sampler.Hooked())
}
