package symbols

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func TestTheInnermostFunctionNamesAnAddress(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var functions []function
		for i, start := range random.Perm(40)[:random.IntN(8)] {
			functions = append(functions, function{start: uint64(start), end: uint64(start + random.IntN(25)), name: strconv.Itoa(i)})
		}
		o := object{functions: disjoint(slices.Clone(functions))}
		for address := range uint64(70) {
			var got, want function
			for _, f := range functions {
				if f.start <= address && address < f.end && f.start >= want.start {
					want = f
				}
			}
			if f := o.functionAt(address); f != nil {
				got = *f
			}
			if got.name != want.name {
				t.Fatalf("in %v, %d is in %q, want %q", functions, address, got.name, want.name)
			}
		}
	}
}
