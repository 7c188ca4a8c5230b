// Command probe prints what a window saw of a known number of allocations.
package main

import (
	"fmt"
	"log"
	"path/filepath"
	"runtime"

	"github.com/allocprof/allocprof/sampler"
)

type order struct{ id, price, count int64 }

var kept [10]*order

func place() {
	for i := range 1000 {
		kept[i%len(kept)] = &order{id: int64(i)}
	}
}

func main() {
	session, err := sampler.Start(sampler.Rate(1), sampler.OnlyScoped())
	if err != nil {
		log.Fatal(err)
	}
	sampler.Scope("shop", place)
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range p.Entries {
		at := e.Stack[0]
		fmt.Println(sampler.Hooked(), e.Tag, e.Type, e.Allocs, e.LiveObjects(), at.Function, filepath.Base(at.File), at.Line, e.Stack[1].Function)
	}
	runtime.KeepAlive(&kept)
}
