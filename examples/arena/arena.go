//go:build unix

package main

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/allocprof/allocprof/sampler"
)

// arena hands out blocks of one size from a region that the Go heap, and so
// Go's own profile, knows nothing of.
type arena struct {
	region []byte
	unused [][]byte
}

func newArena(blocks, blockSize int) (*arena, error) {
	region, err := unix.Mmap(-1, 0, blocks*blockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	a := &arena{region: region}
	for start := 0; start < len(region); start += blockSize {
		a.unused = append(a.unused, region[start:start+blockSize:start+blockSize])
	}
	return a, nil
}

func (a *arena) alloc() ([]byte, error) {
	if len(a.unused) == 0 {
		return nil, errors.New("the arena is full")
	}
	block := a.unused[len(a.unused)-1]
	a.unused = a.unused[:len(a.unused)-1]
	sampler.RecordAlloc(uintptr(unsafe.Pointer(&block[0])), len(block))
	return block, nil
}

func (a *arena) free(block []byte) {
	sampler.RecordFree(uintptr(unsafe.Pointer(&block[0])))
	a.unused = append(a.unused, block)
}

func (a *arena) close() error { return unix.Munmap(a.region) }
