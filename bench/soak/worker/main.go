// Command worker serves requests that never repeat until its input ends, and then
// leaks. With an argument, it exports its profiles to that folder.
package main

import (
	"context"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/sampler/allochttp"
)

type session struct {
	next *session
	_    [4000]byte
}

var (
	sessions *session
	buffers  [256][]byte
)

//go:noinline
func leak() { sessions = &session{next: sessions} }

// descend has a stack for each path.
//
//go:noinline
func descend(path uint32, size int) []byte {
	switch {
	case path <= 1:
		return make([]byte, size)
	case path&1 == 0:
		return descend(path>>1, size)
	default:
		return descend(path>>1, size)
	}
}

func handle(request int, work func()) {
	labels := pprof.Labels("route", "/"+strconv.Itoa(request%8), "span_id", strconv.Itoa(request))
	pprof.Do(context.Background(), labels, func(context.Context) { work() })
}

func churn(random *rand.Rand) {
	for range 50 {
		size := 1 + random.IntN(1<<random.IntN(16))
		if random.IntN(1000) == 0 {
			size = 1 + random.IntN(2<<20)
		}
		buffers[random.IntN(len(buffers))] = descend(random.Uint32()>>random.IntN(12), size)
	}
}

func main() {
	if len(os.Args) > 1 {
		defer export(os.Args[1])()
	}
	var enough atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		enough.Store(true)
	}()
	random, request := rand.New(rand.NewPCG(1, 2)), 0
	for ; !enough.Load(); request++ {
		handle(request, func() { churn(random) })
	}
	for i := range 25_600 { // 100 MiB
		handle(request+i, leak)
	}
	runtime.GC()
}

func export(dir string) (stop func()) {
	destination, err := allochttp.Directory(allochttp.DirectoryConfig{Path: dir, MaxFiles: 1})
	if err != nil {
		log.Fatal(err)
	}
	// A smaller cap than the default is reached within seconds, as a recording's is.
	exporter, err := allochttp.Export(destination, allochttp.ExportConfig{
		Interval: time.Second, FlushTimeout: time.Minute,
		Options: []sampler.Option{sampler.Rate(4096), sampler.MaxStacks(20_000)},
	})
	if err != nil {
		log.Fatal(err)
	}
	return func() {
		if err := exporter.Stop(); err != nil {
			log.Fatal(err)
		}
	}
}
