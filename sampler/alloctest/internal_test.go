package alloctest

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/stackcollect"
)

func historyOf(s *site, first int, liveAfter func(runs int) int) (h history) {
	for runs, round := first/runsPerWarmup, first; len(h) <= 5; runs, round = runs+round, roundFactor*round {
		h = append(h, reading{runs: runs, live: map[*site]stackcollect.Usage{s: {Bytes: int64(liveAfter(runs))}}})
	}
	return h
}

func TestGrowthRule(t *testing.T) {
	random, s := rand.New(rand.NewPCG(1, 2)), &site{}
	for range 50 {
		first := 20 + random.IntN(100)
		var slice []byte
		element := make([]byte, 8+random.IntN(40))
		appending := historyOf(s, first, func(runs int) int {
			for len(slice) < runs*len(element) {
				slice = append(slice, element...)
			}
			return cap(slice)
		})
		if !appending.keepsGrowing(s, blameShare) {
			t.Errorf("appending %d bytes a run passes with a first round of %d", len(element), first)
		}
		capacity := 1 + random.IntN(200*first)
		if historyOf(s, first, func(runs int) int { return min(runs, capacity) }).keepsGrowing(s, blameShare) {
			t.Errorf("a cache of %d fails with a first round of %d", capacity, first)
		}
	}
}

func TestOwnersInUseAreDistinct(t *testing.T) {
	var pool ownerPool
	inUse := map[engine.Owner]bool{}
	for range mostOwners {
		owner, err := pool.take()
		if err != nil || inUse[owner] || owner < 1 || owner > mostOwners {
			t.Fatalf("got owner %d, %v", owner, err)
		}
		inUse[owner] = true
	}
	if _, err := pool.take(); err == nil {
		t.Error("an owner is given twice")
	}
	pool.give(7, true)
	pool.give(8, false)
	pool.give(9, false)
	want := []engine.Owner{9, 8, 7}
	if hooked.Present() {
		want = []engine.Owner{8, 9, 7}
	}
	for _, w := range want {
		if got, _ := pool.take(); got != w {
			t.Errorf("got owner %d, want %d", got, w)
		}
	}
}

func TestWhatIsKnownOfPackageTesting(t *testing.T) {
	if kind := testField(unwrap(t), "cleanups").Kind(); kind != reflect.Slice {
		t.Errorf("the cleanups of a test are a %v", kind)
	}
	t.Run("serial", func(t *testing.T) {
		if mayShareFunction(t) {
			t.Error("a serial subtest is taken for a parallel one")
		}
	})
	t.Run("parallel", func(t *testing.T) {
		t.Parallel()
		t.Run("serial", func(t *testing.T) {
			if !mayShareFunction(t) {
				t.Error("the parallel parent is missed")
			}
		})
	})
}

func TestDecimal(t *testing.T) {
	for n, want := range map[float64]string{0: "0", 1: "1", 100: "100", 0.1: "0.1", 1.01: "1.01", 0.00366: "0.0037", 1049.92: "1,049.92"} {
		if got := decimal(n); got != want {
			t.Errorf("decimal(%v) = %q, want %q", n, got, want)
		}
	}
}

func TestAbridge(t *testing.T) {
	above := []string{"a", "b", "c", "d"}
	for calls, want := range map[string]string{"x b c d": "x     ... called as above\n", "x y d": "x y d", "c d": "c d", "": ""} {
		if got := strings.Join(abridge(strings.Fields(calls), above), " "); got != want {
			t.Errorf("abridge(%q) = %q, want %q", calls, got, want)
		}
	}
}
