// Command sections wrote sections.rec.gz, at rate 1. It fills each optional section
// of a recording, and is killed.
package main

// #include <stdlib.h>
import "C"

import (
	"runtime"
	"syscall"
	"time"

	_ "github.com/allocprof/allocprof/sampler/cmalloc"
)

var (
	pieces [1 << 19]*[128]byte
	leaked [6]*[1 << 20]byte
)

func main() {
	for i := range pieces {
		pieces[i] = new([128]byte)
	}
	for i := range pieces {
		if i%64 != 0 {
			pieces[i] = nil
		}
	}
	for i := range leaked {
		leaked[i] = new([1 << 20]byte)
		C.malloc(1000)
		runtime.GC()
		time.Sleep(time.Second)
	}
	_ = syscall.Kill(syscall.Getpid(), syscall.SIGKILL)
}
