// Package load paces a hunt's program, and stands in for the rest of a service.
package load

import (
	"io"
	"log"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

// Longest is when a program stops if nobody has told it to.
const Longest = time.Minute

var garbage []byte

// Run calls step at each interval until standard input closes, and then writes
// Go's own heap profile to the file named by the first argument.
func Run(interval time.Duration, step func(n int)) {
	done := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(done)
	}()
	// No collection is forced during the run: 25 MiB/s of garbage brings them about.
	go func() {
		for range time.Tick(10 * time.Millisecond) {
			garbage = make([]byte, 256<<10)
		}
	}()
	ticks, late := time.Tick(interval), time.After(Longest)
	for n := 0; ; n++ {
		select {
		case <-ticks:
			step(n)
		case <-late:
			log.Fatal("nobody stopped the load")
		case <-done:
			writeHeapProfile(os.Args[1])
			runtime.KeepAlive(step)
			return
		}
	}
}

func writeHeapProfile(path string) {
	runtime.GC()
	file, err := os.Create(path)
	Check(err)
	Check(pprof.WriteHeapProfile(file))
	Check(file.Close())
}

// Check ends the program if err is not nil.
func Check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
