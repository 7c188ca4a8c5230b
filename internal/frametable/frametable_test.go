package frametable

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/allocprof/allocprof/stackcollect"
)

func TestNumbersFollowFirstUse(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var table Table
	want := map[stackcollect.Frame]int{}
	for range 100_000 {
		// Twenty frames share each address, which is more than the cache holds.
		f := stackcollect.Frame{PC: r.Uint64N(500), Function: strconv.Itoa(r.IntN(10)), Inlined: r.IntN(2) == 0}
		if _, known := want[f]; !known {
			want[f] = len(want)
		}
		if got := table.Number(&f); got != want[f] || table.Frames[got] != f {
			t.Fatalf("%+v has number %d, want %d", f, got, want[f])
		}
	}
	if len(table.Frames) != len(want) {
		t.Errorf("%d frames, want %d", len(table.Frames), len(want))
	}
}
