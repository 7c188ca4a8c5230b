package alloctest_test

import (
	"os"
	"regexp"
	"runtime"
	"testing"

	"github.com/allocprof/allocprof/sampler/alloctest"
)

type registry struct {
	name    string
	entries map[int]*node
}

var registered *registry

//go:noinline
func register() {
	if registered == nil {
		registered = &registry{name: "test"}
		registered.entries = map[int]*node{}
	}
	registered.entries[len(registered.entries)] = new(node)
}

// A test binary of the plain build has no DWARF, so there a global goes by its type.
var heldByRegistry = regexp.MustCompile(`\n  held by (alloctest_test\.registered|\(global .*alloctest_test\.register at .*registry\))\.entries`)

func TestFailuresSayWhatHoldsIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("holders are named from an ELF file")
	}
	defer func() { registered = nil }()
	if failure := leakFailure(t, register); !heldByRegistry.MatchString(failure) {
		t.Errorf("NoLeak said:\n%s", failure)
	}
	var local list
	if failure := leakFailure(t, func() { local.grow() }); !regexp.MustCompile(`\n  held by f\.\(alloctest_test\.TestFailuresSayWhatHoldsIt\.func\d+\)`).MatchString(failure) {
		t.Errorf("NoLeak said of a captured variable:\n%s", failure)
	}
	s := new(spy)
	t.Run("MaxLive", func(t *testing.T) {
		s.TB = t
		alloctest.MaxLive(s, 1000, quick)
		for range 100 {
			register()
		}
	})
	if !heldByRegistry.MatchString(s.failure) {
		t.Errorf("MaxLive said:\n%s", s.failure)
	}
}

var history = make([]int64, 0, 1<<12)

func TestLeakIntoSpareRoom(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("lengths come from a heap graph")
	}
	history = history[:0]
	options := []alloctest.Option{alloctest.Runs(10), alloctest.TimeLimit(0)}
	wantAll(t, leakFailure(t, func() { history = append(history, 1) }, options...), "memory leak: 8 B in 1 element per run", "held by ")

	history = history[:0]
	alloctest.NoLeak(t, func() {
		if len(history) < 30 {
			history = append(history, 1)
		}
	}, alloctest.Runs(10))
}

// os.Args stands for the runtime's caches, which gain dozens of entries now and then. That
// is no reason to follow the program's containers.
func TestAGainInGosOwnContainerCostsNoRound(t *testing.T) {
	defer func(before []string) { os.Args = before }(os.Args)
	os.Args = append(make([]string, 0, 1000), os.Args...)
	runs := 0
	alloctest.NoLeak(t, func() {
		runs++
		os.Args = append(os.Args, "")
	}, alloctest.Runs(30), alloctest.Warmup(7))
	if runs != 37 {
		t.Errorf("f ran %d times, want 37", runs)
	}
}
