// Small prints what a profile says of a leak, in every kind of build.
package main

import (
	"fmt"
	"log"

	"github.com/allocprof/allocprof/sampler"
	_ "github.com/allocprof/allocprof/sampler/cmalloc"
)

var leak = func() {}

func main() {
	session, err := sampler.Start(sampler.Rate(1))
	if err != nil {
		log.Fatal(err)
	}
	leak()
	p, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range p.Entries {
		if e.OffHeap && e.Type == "" && e.LiveBytes() > 0 {
			fmt.Println("live:", e.LiveBytes(), e.Stack[0].Function, e.Stack[1].Function)
		}
	}
	fmt.Println(p.Notes)
}
