package scratch

import (
	"testing"

	"github.com/bluele/gcache"

	"github.com/allocprof/allocprof/sampler/alloctest"
)

// The LFU cache kept a list node for every hit count that a key had ever had.
//
// Report: https://github.com/bluele/gcache/issues/71
// Fix:    https://github.com/bluele/gcache/pull/75, in v0.0.2
func TestReadingAKey(t *testing.T) {
	cache := gcache.New(10).LFU().Build()
	if err := cache.Set("colour", "green"); err != nil {
		t.Fatal(err)
	}
	alloctest.NoLeak(t, func() {
		if _, err := cache.Get("colour"); err != nil {
			t.Fatal(err)
		}
	})
}
