//go:build unix

// Arena profiles an allocator that takes its memory from mmap.
package main

import (
	"errors"
	"io"
	"log"
	"os"

	"github.com/allocprof/allocprof/sampler"
)

// fillCache loads 100 blocks, and has room for the latest 60.
func fillCache(a *arena) error {
	var cache [60][]byte
	for i := range 100 {
		slot := &cache[i%len(cache)]
		if *slot != nil {
			a.free(*slot)
		}
		var err error
		if *slot, err = a.alloc(); err != nil {
			return err
		}
	}
	return nil
}

func growMemtable(a *arena) error {
	for range 16 {
		if _, err := a.alloc(); err != nil {
			return err
		}
	}
	return nil
}

func run(report io.Writer) error {
	a, err := newArena(128, 32<<10)
	if err != nil {
		return err
	}
	if err := sampler.StartAllocationSampling(sampler.Rate(1), sampler.OnlyScoped()); err != nil {
		return errors.Join(err, a.close())
	}
	var cacheErr, memtableErr error
	sampler.Scope("cache", func() { cacheErr = fillCache(a) })
	sampler.Scope("memtable", func() { memtableErr = growMemtable(a) })
	return errors.Join(cacheErr, memtableErr, sampler.StopAllocationSampling(report, 10), a.close())
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
