package objects

import (
	"runtime"
	"testing"
)

func TestAnArrayKeepsItsElementsAsItGrows(t *testing.T) {
	const length = 3 * hugePage / 4
	g := newGraph(Unlimited)
	var array []uint32
	for i := range uint32(length) {
		added := extend(&g.memory, &array, 1)
		if added[0] != 0 {
			t.Fatalf("element %d starts as %d", i, added[0])
		}
		added[0] = i
	}
	array = trim(&g.memory, array[:length-1])
	for i, element := range array {
		if element != uint32(i) {
			t.Fatalf("element %d is %d", i, element)
		}
	}
	if mapped := g.MappedBytes(); runtime.GOOS == "linux" && (runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64") && mapped != 4*(length-1) {
		t.Errorf("%d bytes are mapped", mapped)
	}
	g.Close()
	if g.MappedBytes() != 0 {
		t.Errorf("%d bytes are mapped after Close", g.MappedBytes())
	}
}
