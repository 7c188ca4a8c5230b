// Command shop wrote the files in the folder above, with the first release.
package main

import (
	"context"
	"log"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

type Order struct{ details [1024]byte }

type Receipt struct{ text [2048]byte }

var (
	orders  [300]*Order
	receipt *Receipt
)

//go:noinline
func order(into []*Order) {
	for i := range into {
		into[i] = new(Order)
	}
}

//go:noinline
func printReceipts(n int) {
	for range n {
		receipt = new(Receipt)
	}
	receipt = nil
}

func main() {
	session, err := sampler.Start(sampler.Rate(1), sampler.NoGC(), sampler.OnlyScoped())
	check(err)
	snapshot := func() *stackcollect.Profile {
		runtime.GC()
		runtime.GC()
		p, err := session.Snapshot()
		check(err)
		return p
	}
	pprof.Do(context.Background(), pprof.Labels("route", "/order", "type", "bulk"), func(context.Context) {
		sampler.Scope("acme", func() { order(orders[:200]) })
	})
	before := snapshot()
	sampler.Scope("zenith", func() {
		order(orders[200:])
		printReceipts(500)
	})
	after := snapshot()
	if len(os.Args) > 1 {
		save(os.Args[1]+".pb.gz", func(f *os.File) error { return dump.Pprof(f, dump.PeakAndLifetimes()).Dump(after) })
		save(os.Args[1]+"-diff.pb.gz", func(f *os.File) error { return dump.Pprof(f).Dump(after.Diff(before)) })
		save(os.Args[1]+".json", func(f *os.File) error { return dump.JSON(f).Dump(after) })
		return
	}
	// Garbage that no collection has seen, and time to be watched and prepared.
	sampler.Scope("zenith", func() { printReceipts(50) })
	_, _ = os.Stdin.Read(make([]byte, 1))
}

func save(name string, write func(*os.File) error) {
	file, err := os.Create(name)
	check(err)
	check(write(file))
	check(file.Close())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
