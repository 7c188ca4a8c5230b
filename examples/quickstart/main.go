// Quickstart profiles a few requests, one of whose allocations is never let go.
package main

import (
	"io"
	"log"
	"os"
	"strings"

	"github.com/allocprof/allocprof/sampler"
)

type Visit struct {
	previous *Visit
	path     string
	Details  [992]byte
}

var lastVisit *Visit

func remember(path string) {
	lastVisit = &Visit{previous: lastVisit, path: path} // the leak
}

func render(path string) []byte {
	return []byte(strings.Repeat(path, 300))
}

func serve(w io.Writer, path string) {
	remember(path)
	_, _ = w.Write(render(path))
}

func run(report io.Writer) error {
	if err := sampler.StartAllocationSampling(); err != nil {
		return err
	}
	for range 10_000 {
		serve(io.Discard, "/index.html")
	}
	return sampler.StopAllocationSampling(report, 2)
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
