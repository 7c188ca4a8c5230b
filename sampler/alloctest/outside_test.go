//go:build cgo && linux && !race

package alloctest_test

import (
	"strings"
	"testing"

	"github.com/allocprof/allocprof/sampler/alloctest"
	"github.com/allocprof/allocprof/sampler/alloctest/testdata/cstring"
)

// The tests of sampler/cmalloc show that with it, such a leak fails.
func TestGrowthOutsideGoIsLogged(t *testing.T) {
	text := strings.Repeat("x", 1024)
	leak := func() { cstring.Copy(text) }
	leaky, tidy := &spy{TB: t}, &spy{TB: t}
	alloctest.NoLeak(leaky, leak)
	alloctest.NoLeak(tidy, func() { cstring.Copy(text)() })
	live := underMaxLive(t, 1<<20, func(*testing.T) {
		for range 10_000 {
			leak()
		}
	})
	wantAll(t, leaky.log, "alloctest.NoLeak cannot see C's memory, and the process grew by", "sampler/cmalloc")
	wantAll(t, live.log, "alloctest.MaxLive cannot see C's memory, and the process grew by")
	if said := leaky.failure + live.failure + tidy.failure + tidy.log; said != "" {
		t.Error(said)
	}
}
