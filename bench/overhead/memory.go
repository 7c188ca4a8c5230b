package main

import (
	"math/rand/v2"
	"runtime"

	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/session"
)

// heaps are the workloads whose memory is measured. Each leaves its heap in kept.
var heaps = map[string]func(n int){
	"memory": func(mebibytes int) { kept = []*node{list(mebibytes << 20 / 48)} },
	// Neighbours come to have different ages, which is the most there is to remember.
	"churned-memory": func(collections int) {
		keptPairs = make([]*[2]int, 1_000_000)
		for i := range keptPairs {
			keptPairs[i] = new([2]int)
		}
		for range collections {
			for range len(keptPairs) / 200 {
				keptPairs[rand.N(len(keptPairs))] = new([2]int)
			}
			runtime.GC()
		}
	},
}

var (
	kept      []*node
	keptPairs []*[2]int
)

// bytesPerSample returns what the hooked runtime spends on each live object that
// it sampled in fill.
func bytesPerSample(v variant, fill func()) float64 {
	config := session.DefaultConfig()
	config.Rate = v.rate
	builder := index.NewBuilder(0)
	window := must(hooked.Open(config, builder)).(*hooked.Window)
	defer window.Close()
	fill()
	runtime.GC()
	check(window.Read())
	runtime.KeepAlive(kept)
	var samples float64
	for _, e := range builder.Index().Entries() {
		if sum := builder.Index().Sum(e); sum.Allocs > 0 {
			samples += float64(sum.Sampling.Samples) * float64(sum.LiveObjects()) / float64(sum.Allocs)
		}
	}
	return float64(window.Overhead()) / samples
}
