//go:build unix

package stress

import (
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/allocprof/allocprof/stackcollect"
)

// The runtime has twelve bits for an object's birth, until it needs more.
func TestAgesPastFourThousandCollections(t *testing.T) {
	if testing.Short() {
		t.Skip("runs 4,200 collections")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ages := []int{0, 1, 4093, 4094, 4095, 4096, 4097, 4190}
	const generations, last = 3, 4200
	var kept [generations][9]*plain // the last of each never dies
	var wantSum int64
	_, p := record(t, func(l *ledger) {
		for cycle := range last {
			for born := range kept {
				for i := range kept[born] {
					if cycle == born {
						kept[born][i] = new(plain)
						l.plain.kept[0].Store(kept[born][i]) // so that it is on the heap
						l.plain.kept[0].Store(nil)
					}
					if i < len(ages) && cycle == born+ages[i] {
						kept[born][i] = nil
						wantSum += int64(ages[i])
					}
				}
			}
			runtime.GC()
		}
	})
	runtime.KeepAlive(&kept)
	var sum stackcollect.Sum
	for _, e := range p.Entries {
		if e.Type == "stress.plain" {
			sum.Add(e.Sum())
		}
	}
	want := stackcollect.Lifetimes{Freed: [8]int64{0: generations, 1: generations, 7: 6 * generations}, AgeSum: wantSum}
	if sum.Lifetimes != want || sum.LiveObjects() != generations {
		t.Errorf("%d live, and the rest had %+v; want %d and %+v", sum.LiveObjects(), sum.Lifetimes, generations, want)
	}
}
