package main

import (
	"io"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/grafana/pyroscope-go/godeltaprof"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/sampler"
)

var dumpOptions = []sampler.Option{sampler.Rate(1), sampler.NoGC(), sampler.MaxStacks(engine.MaxStacks)}

// singleMeasures run in a worker, like workloads, but measure for themselves.
var singleMeasures = map[string]func(v variant, n int) float64{
	"dump-allocprof": func(v variant, stacks int) float64 {
		check(sampler.StartAllocationSampling(dumpOptions...))
		return timeDump(stacks, func() error { return sampler.StopAllocationSamplingWith(dump.Pprof(io.Discard), 0) })
	},
	"dump-profile": func(v variant, stacks int) float64 {
		s := must(sampler.Start(dumpOptions...))
		return timeDump(stacks, func() error { return dump.Pprof(io.Discard).Dump(must(s.Stop())) })
	},
	"dump-pprof": func(v variant, stacks int) float64 {
		return timeRuntimeDump(stacks, func() error { return pprof.Lookup("heap").WriteTo(io.Discard, 0) })
	},
	"dump-godeltaprof": func(v variant, stacks int) float64 {
		profiler := godeltaprof.NewHeapProfiler()
		return timeRuntimeDump(stacks, func() error { return profiler.Profile(io.Discard) })
	},
	"memory": bytesPerSample,
}

//go:noinline
func branch(path, levels int) *node {
	switch {
	case levels == 0:
		return new(node)
	case path&1 == 0:
		return branch(path>>1, levels-1)
	default:
		return branch(path>>1, levels-1)
	}
}

// timeDump keeps an object from each of so many stacks of about 28 frames, and
// times write with the collections done beforehand.
func timeDump(stacks int, write func() error) float64 {
	kept := make([]*node, stacks)
	for path := range kept {
		kept[path] = branch(path, 20)
	}
	runtime.GC()
	began := time.Now()
	check(write())
	took := time.Since(began)
	runtime.KeepAlive(kept)
	return float64(took)
}

func timeRuntimeDump(stacks int, write func() error) float64 {
	runtime.MemProfileRate = 1
	return timeDump(stacks, func() error {
		// Recording the writer's own allocations would be unfair to it.
		runtime.MemProfileRate = 512 << 10
		return write()
	})
}

// bytesPerSample holds so many MiB of nodes, and returns what the hooked
// runtime spends on each that it sampled.
func bytesPerSample(v variant, mebibytes int) float64 {
	config := session.DefaultConfig()
	config.Rate = v.rate
	builder := index.NewBuilder(0)
	window := must(hooked.Open(config, builder)).(*hooked.Window)
	defer window.Close()
	kept := list(mebibytes << 20 / 48)
	runtime.GC()
	check(window.Read())
	runtime.KeepAlive(kept)
	var samples int64
	for _, e := range builder.Index().Entries() {
		samples += builder.Index().Sum(e).Sampling.Samples
	}
	return float64(window.Overhead()) / float64(samples)
}
