// Command sampled is hello with a window around it, written as text.
package main

import (
	"fmt"
	"os"

	"github.com/allocprof/allocprof/sampler"
)

func main() {
	if err := sampler.StartAllocationSampling(); err != nil {
		panic(err)
	}
	fmt.Fprintln(os.Stdout, "hello")
	if err := sampler.StopAllocationSampling(os.Stdout, 10); err != nil {
		panic(err)
	}
}
