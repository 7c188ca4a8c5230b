package cmalloc_test

import (
	"fmt"
	"log"
	"os/user"

	"github.com/allocprof/allocprof/sampler"
	_ "github.com/allocprof/allocprof/sampler/cmalloc"
)

func Example() {
	session, err := sampler.Start(sampler.Rate(1))
	if err != nil {
		log.Fatal(err)
	}
	_, _ = user.LookupId("0") // with cgo, this calls the C library
	profile, err := session.Stop()
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range profile.Entries {
		if e.OffHeap && e.Type == "" && e.LiveBytes() > 0 {
			fmt.Println(e.LiveBytes(), "bytes are live from", e.Stack[0].Function)
		}
	}
}
