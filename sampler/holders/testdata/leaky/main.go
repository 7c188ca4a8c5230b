// Command leaky holds memory in every way that the tests hunt for, and writes
// its holders as JSON. With an argument, it writes a heap dump there instead.
package main

import (
	"log"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/sampler/holders"
)

// count is how many of each thing leak, and size the bytes in each.
const (
	count = 200
	size  = 4096
)

//go:noinline
func payload() []byte { return make([]byte, size) }

func main() {
	debug.SetGCPercent(-1) // the pool must outlive all but Find's collection
	growStructures()       // before the window
	lockDrafts()
	session, err := sampler.Start(sampler.Rate(1))
	if err != nil {
		log.Fatal(err)
	}
	serve()
	fillContainers()
	leakThroughRuntime()
	keepBusy()
	if len(os.Args) > 1 {
		f, err := os.Create(os.Args[1])
		if err != nil {
			log.Fatal(err)
		}
		runtime.GC()
		debug.WriteHeapDump(f.Fd())
		return
	}
	p, err := holders.Find(session)
	if err == nil {
		err = dump.JSON(os.Stdout).Dump(p)
	}
	if err != nil {
		log.Fatal(err)
	}
	runtime.KeepAlive(&weaklyHeld)
	runtime.KeepAlive(&locks)
}
