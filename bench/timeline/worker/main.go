//go:build unix

// Command worker keeps an object for each of many stacks, and collects each second.
// It prints the share of a core that it used while asleep, and its median pause in
// seconds. Unless it is recorded, it opens a session.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/allocprof/allocprof/sampler"
)

var kept []*[64]byte

// descend takes a path of calls that spells n in binary.
//
//go:noinline
func descend(n int) {
	switch {
	case n == 1:
		kept = append(kept, new([64]byte))
	case n%2 == 0:
		descend(n / 2)
	default:
		descend((n - 1) / 2)
	}
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func main() {
	stacks, _ := strconv.Atoi(os.Args[1])
	seconds, _ := strconv.Atoi(os.Args[2])
	if os.Getenv("ALLOCPROF_RECORD") == "" {
		session, err := sampler.Start(sampler.Rate(1))
		if err != nil {
			log.Fatal(err)
		}
		defer session.Close()
	}
	for n := range stacks {
		descend(n + 1)
	}
	var used, asleep time.Duration
	var pauses []time.Duration
	for range max(seconds, 1) {
		runtime.GC()
		var stats debug.GCStats
		debug.ReadGCStats(&stats)
		pauses = append(pauses, stats.Pause[0])
		start, before := time.Now(), processorTime()
		time.Sleep(time.Second)
		used, asleep = used+processorTime()-before, asleep+time.Since(start)
	}
	slices.Sort(pauses)
	fmt.Println(used.Seconds()/asleep.Seconds(), pauses[len(pauses)/2].Seconds())
}
