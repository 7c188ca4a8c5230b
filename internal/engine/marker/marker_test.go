package marker

import (
	"math"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/stackcollect"
)

func callers() []uintptr {
	pcs := make([]uintptr, 64)
	return pcs[:runtime.Callers(1, pcs)]
}

func TestEveryOwnerReadsBack(t *testing.T) {
	check := func(owner engine.Owner) {
		Owner(owner, func() {
			if got := Read(callers()); got != (Marks{Owner: owner, HasOwner: true}) {
				t.Fatalf("owner %d reads as %+v", owner, got)
			}
		})
	}
	for owner := range engine.Owner(4096) {
		check(owner)
	}
	check(math.MaxUint32)
}

func TestCutMarkerIsNotMisread(t *testing.T) {
	var pcs []uintptr
	// Read without its last digits, this one would spell a tag or another owner.
	const owner = 0x1659 >> kindBits
	Owner(owner, func() { pcs = callers() })
	found := false
	for depth := range len(pcs) + 1 {
		got := Read(pcs[:depth])
		found = got == Marks{Owner: owner, HasOwner: true}
		if !found && got != (Marks{}) {
			t.Errorf("cut at %d frames, it reads as %+v", depth, got)
		}
	}
	if !found {
		t.Error("the whole stack has no owner")
	}
}

func TestConcurrentTagsFillTheTableAndThenFold(t *testing.T) {
	const tags = MaxTags + 200
	var seen [4][tags]string
	var workers sync.WaitGroup
	for w := range seen {
		workers.Go(func() {
			for i := range tags {
				Tag(strconv.Itoa(i), func() { seen[w][i] = Read(callers()).Tag })
			}
		})
	}
	workers.Wait()
	for w := range seen {
		for i, got := range seen[w] {
			want := strconv.Itoa(i)
			if i >= MaxTags {
				want = stackcollect.FoldedTag
			}
			if got != want {
				t.Fatalf("goroutine %d read tag %d as %q", w, i, got)
			}
		}
	}
}
