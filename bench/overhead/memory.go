package main

import (
	"runtime"

	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/session"
)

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
