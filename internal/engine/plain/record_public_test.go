//go:build go1.28 || allocprof_publicapi

package plain

import (
	"runtime"
	"testing"
)

func TestAnotherRecordsStartIsNotExtended(t *testing.T) {
	sampleEverything(t)
	before := readTallies()
	allocateUnder(50, 64)
	runtime.GC()
	i := grown(before, readRecords())[0]
	heap, err := readHeapProfile()
	if err != nil {
		t.Fatal(err)
	}
	if stack := heap.extend(i, []uintptr{1, 2, 3}); stack != nil {
		t.Errorf("it was extended to %v", stack)
	}
}
