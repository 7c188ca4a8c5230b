package pcindex_test

import (
	"math/rand/v2"
	"testing"

	"github.com/allocprof/allocprof/internal/names/pcindex"
)

func TestNumbersInOrderOfFirstUse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, step := range []uint64{1, 1 << 12, 1 << 52} {
		var index, batched pcindex.Index
		want := map[uint64]int{}
		for range 20_000 {
			pc := random.Uint64N(3000) * step // 0 among them
			if _, seen := want[pc]; !seen {
				want[pc] = len(want)
			}
			if got := index.Number(pc); got != want[pc] {
				t.Fatalf("%#x has number %d, want %d", pc, got, want[pc])
			}
			if got := pcindex.AppendNumbers(nil, &batched, []uint64{pc, pc}); got[0] != want[pc] || got[1] != want[pc] {
				t.Fatalf("in a batch, %#x has the numbers %d, want %d", pc, got, want[pc])
			}
		}
	}
}
