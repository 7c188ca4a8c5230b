package main

/*
#include <stdatomic.h>
#include <unistd.h>

static atomic_int arrived, released;

static void render(void) {
	volatile char scratch[512 << 10];
	for (int i = 0; i < sizeof scratch; i += 1024) scratch[i] = 1;
	for (arrived++; !released;) usleep(100000);
}
static int count(void) { return arrived; }
static void release(void) { released = 1; }
*/
import "C"

import (
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"
)

var output *os.File

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// surveyed has one of each thing that a survey finds. The threads stay in C if BLOCK is set.
func surveyed() {
	debug.SetGCPercent(250)
	runtime.GC()
	must(os.WriteFile("ranges.db", make([]byte, 2<<20), 0o600))
	ranges, err := os.Open("ranges.db")
	must(err)
	for range 20 {
		mapped, err := syscall.Mmap(int(ranges.Fd()), 0, 2<<20, syscall.PROT_READ, syscall.MAP_SHARED|syscall.MAP_POPULATE)
		must(err)
		kept = append(kept, mapped)
	}
	output, err = os.Create("access.log")
	must(err)
	must(output.Truncate(1 << 30))

	// One at a time, so that each thread is made while the last is blocked.
	var calls sync.WaitGroup
	for i := range 100 {
		calls.Go(renderPage)
		for int(C.count()) <= i {
			time.Sleep(time.Millisecond)
		}
	}
	if os.Getenv("BLOCK") == "" {
		C.release()
		calls.Wait()
	}
}

func renderPage() { C.render() }
