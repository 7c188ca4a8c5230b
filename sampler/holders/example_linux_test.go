package holders_test

import (
	"fmt"
	"log"

	"github.com/allocprof/allocprof/sampler/holders"
	"github.com/allocprof/allocprof/stackcollect"
)

type order struct{ note []byte }

var audit = map[int]*order{}

func ExampleFind() {
	for id := range 100 {
		audit[id] = &order{note: make([]byte, 64<<10)}
	}

	p, err := holders.Find(nil)
	if err != nil {
		log.Fatal(err)
	}
	// dump.Table with dump.GroupBy(stackcollect.ByHolder) prints all the groups.
	top := p.Group(stackcollect.ByHolder)[0]
	last := top.Holder[len(top.Holder)-1]
	fmt.Printf("…%s holds %d KiB, and clearing it frees %d KiB\n", last.Text, top.Flat.LiveBytes()>>10, top.OnlyHere.Bytes>>10)
	// Output: ….note holds 6400 KiB, and clearing it frees 6400 KiB
}
