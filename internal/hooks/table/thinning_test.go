package table

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestThinningKeepsBothEndsAndMoreOfTheRecent(t *testing.T) {
	for _, ticks := range []int64{60, TimelineMoments + 1, 5000, 50_000} {
		var thinning Thinning
		kept := make([]int64, min(ticks, TimelineMoments))
		for now := range ticks {
			kept[thinning.Slot(now*1e9)] = now
		}
		slices.Sort(kept)
		if kept[0] != 0 || kept[len(kept)-1] != ticks-1 || len(slices.Compact(slices.Clone(kept))) != len(kept) {
			t.Fatalf("%d ticks: kept %v", ticks, kept)
		}
		older, _ := slices.BinarySearch(kept, ticks/2)
		beforeLatest, _ := slices.BinarySearch(kept, ticks-ticks/100)
		if older < 15 || ticks >= 5000 && len(kept)-beforeLatest < 25 {
			t.Errorf("%d ticks: %d moments in the older half, and %d in the last hundredth", ticks, older, len(kept)-beforeLatest)
		}
	}
}

func TestLargestFillsItsRoomWithTheLargest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct{ sizes, bits int }{{10, 62}, {MomentSites, 30}, {20_000, 62}, {20_000, 20}, {5000, 1}} {
		var largest Largest
		sizes := make([]int64, c.sizes)
		for i := range sizes {
			sizes[i] = 1 + r.Int64N(1<<(1+r.IntN(c.bits)))
			largest.Count(sizes[i])
		}
		largest.Cut()
		admitted, smallestIn, largestOut := 0, int64(1<<63-1), int64(0)
		for _, size := range sizes {
			if largest.Admits(size) {
				admitted, smallestIn = admitted+1, min(smallestIn, size)
			} else {
				largestOut = max(largestOut, size)
			}
		}
		if admitted != min(c.sizes, MomentSites) || largestOut-smallestIn > smallestIn/4 {
			t.Errorf("%+v: admitted %d, down to %d, and refused %d", c, admitted, smallestIn, largestOut)
		}
	}
}
