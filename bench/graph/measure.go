package main

import (
	"bytes"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/allocprof/allocprof/bench/internal/orders"
)

const precision = 10 * time.Microsecond

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start).Round(precision)
}

// beside repeats step on another goroutine for as long as work takes.
func beside(work, step func()) {
	var done atomic.Bool
	var stepping sync.WaitGroup
	started := make(chan struct{})
	stepping.Go(func() {
		step()
		for close(started); !done.Load(); {
			step()
		}
	})
	<-started
	work()
	done.Store(true)
	stepping.Wait()
}

// longestStall is the longest that a busy worker takes over a step of a
// microsecond, in which it allocates once.
func longestStall(work func()) (longest time.Duration) {
	var last time.Time
	var latest atomic.Pointer[orders.Item]
	beside(work, func() {
		now := time.Now()
		if !last.IsZero() {
			longest = max(longest, now.Sub(last))
		}
		latest.Store(new(orders.Item))
		for last = now; time.Since(now) < time.Microsecond; {
		}
	})
	return longest.Round(precision)
}

// extraMemory is the most that work adds to the resident memory. It is 0 where
// there is no /proc.
func extraMemory(work func()) int64 {
	statm, err := os.Open("/proc/self/statm")
	if err != nil {
		return 0
	}
	defer statm.Close()
	text := make([]byte, 200)
	var lowest, extra int64
	beside(work, func() {
		n, _ := statm.ReadAt(text, 0)
		pages, _ := strconv.ParseInt(string(bytes.Fields(text[:n])[1]), 10, 64)
		if lowest == 0 || pages < lowest {
			lowest = pages
		}
		extra = max(extra, pages-lowest)
		time.Sleep(time.Millisecond)
	})
	return extra * int64(os.Getpagesize())
}
