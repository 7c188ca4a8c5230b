package allochttp

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

const deepCalls = 80

//go:noinline
func deepBlock(calls int) *block {
	if calls == 0 {
		return newBlock()
	}
	return deepBlock(calls - 1)
}

// deepSample returns a served profile, and its sample of deepBlock.
func deepSample(t *testing.T, query string) (p *profile.Profile, deep *profile.Sample) {
	server := serve(t, Handler())
	eventually(t, "a window has the block", func() bool {
		window := getLater(t.Context(), server, "/profile?seconds=0.05&rate=1&gc=1"+query)
		for len(window) == 0 {
			deepBlock(deepCalls)
			time.Sleep(time.Millisecond)
		}
		p = must(profile.ParseData([]byte((<-window).body)))
		for _, s := range p.Sample {
			if strings.HasSuffix(s.Location[0].Line[0].Function.Name, ".newBlock") {
				deep = s
			}
		}
		return deep != nil
	})
	return p, deep
}

func TestDepthOfAServedProfile(t *testing.T) {
	if _, s := deepSample(t, ""); len(s.Location) <= deepCalls || s.Label["stack"] != nil {
		t.Errorf("by default: %d frames, with %v", len(s.Location), s.Label)
	}
	if _, s := deepSample(t, "&depth=10"); len(s.Location) != 10 || fmt.Sprint(s.Label["stack"]) != "[cut]" || s.Label["type"] == nil && sampler.Hooked() {
		t.Errorf("with depth=10: %d frames, with %v", len(s.Location), s.Label)
	}
}

func TestDepthOfExportsAndDumps(t *testing.T) {
	for _, depth := range []int{0, 10} {
		opts := exact
		if depth > 0 {
			opts = []sampler.Option{sampler.Rate(1), sampler.Depth(depth)}
		}
		var exports, dumps inbox
		exporter := must(Export(&exports, ExportConfig{Interval: time.Hour, ForceGC: true, Options: opts}))
		monitor := must(DumpOnGrowth(&dumps, GrowthConfig{Bytes: 1, CoolDown: 1, ForceGC: true, Options: opts}))
		deepBlock(deepCalls)
		runtime.GC()
		for in, e := range map[*inbox]*Exporter{&exports: exporter, &dumps: monitor} {
			if err := e.Stop(); err != nil {
				t.Fatal(err)
			}
			last := in.received()[len(in.received())-1]
			asked := last.Filter(func(e *stackcollect.Entry) bool {
				return e.Truncated == (depth > 0) && (len(e.Stack) == depth || depth == 0 && len(e.Stack) > deepCalls)
			})
			if blocksIn(asked).Allocs != 1 {
				t.Errorf("depth %d: no stack of that depth has the block", depth)
			}
		}
	}
}

func TestParametersForScrapers(t *testing.T) {
	p, s := deepSample(t, "&delta=1&types=0&depth=10")
	if len(p.SampleType) != 2 || p.SampleType[1].Type != "alloc_space" || p.DurationNanos < int64(50*time.Millisecond) || s.Value[1] != s.Value[0]*blockSize {
		t.Errorf("a delta has %d types and lasts %d ns, with the values %v", len(p.SampleType), p.DurationNanos, s.Value)
	}
	if root := s.Location[len(s.Location)-1].Line[0].Function.Name; len(s.Label) != 0 || root != "(cut)" {
		t.Errorf("without types, a stack from %s has the labels %v", root, s.Label)
	}
}
