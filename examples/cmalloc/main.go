//go:build cgo

// Cmalloc finds a leak of C memory, by wrapping malloc and free.
package main

// #include <stdlib.h>
import "C"

import (
	"io"
	"log"
	"os"
	"unsafe"

	"github.com/allocprof/allocprof/sampler"
)

func malloc(size int) unsafe.Pointer {
	block := C.malloc(C.size_t(size))
	sampler.RecordAlloc(uintptr(block), size)
	return block
}

func free(block unsafe.Pointer) {
	// In this order: once freed, the address may be another goroutine's.
	sampler.RecordFree(uintptr(block))
	C.free(block)
}

func compress(frame int) {
	scratch := malloc(64 << 10)
	if frame%10 == 0 {
		return // the leak: an early return that forgets scratch
	}
	free(scratch)
}

func run(report io.Writer) error {
	if err := sampler.StartAllocationSampling(sampler.Rate(1)); err != nil {
		return err
	}
	for frame := range 200 {
		compress(frame)
	}
	return sampler.StopAllocationSampling(report, 1)
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
