package format

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/allocprof/allocprof/stackcollect"
)

func TestBuilderRefusesWhatIsPastItsLimits(t *testing.T) {
	bytes := func(n int64) stackcollect.Sum { return stackcollect.Sum{Stats: stackcollect.Stats{AllocBytes: n}} }
	var b Builder
	if _, err := b.Add("a", MaxFrames+1, bytes(0)); !errors.Is(err, ErrTooManyFrames) {
		t.Errorf("a stack past the limit: %v", err)
	}
	if _, err := b.Add("a", 1, bytes(maxTotal)); err != nil {
		t.Fatal(err)
	}
	for _, n := range []int64{1, -1, math.MaxInt64, math.MinInt64} {
		if _, err := b.Add("b", 1, bytes(n)); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%d more than the limit: %v", n, err)
		}
	}
}

func TestMapReader(t *testing.T) {
	var r MapReader
	for _, line := range Lines(`
		build=/opt/x
		00400000-00500000: $build/server
		7f0000-7f1000 r-xp 00002000 08:01 77 $build/my lib.so
		7f1000-7f2000 rw-p 00003000 08:01 77 /data.so
		7f2000-7f3000: $builder/y (@1000) abc123
		something else`) {
		r.Line(line)
	}
	want := []stackcollect.Mapping{
		{Start: 0x400000, Limit: 0x500000, File: "/opt/x/server"},
		{Start: 0x7f0000, Limit: 0x7f1000, Offset: 0x2000, File: "/opt/x/my lib.so"},
		{Start: 0x7f2000, Limit: 0x7f3000, Offset: 0x1000, File: "$builder/y", BuildID: "abc123"},
	}
	if !slices.Equal(r.Mappings, want) {
		t.Errorf("got %+v", r.Mappings)
	}
}
