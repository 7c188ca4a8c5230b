// Dumper writes a profile in a format of its own: CSV, a row for each function.
package main

import (
	"encoding/csv"
	"io"
	"log"
	"os"
	"strconv"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

// csvDumper is a dump.Dumper.
type csvDumper struct{ w io.Writer }

func (d csvDumper) Dump(p *stackcollect.Profile) error {
	rows := [][]string{{"function", "allocs", "frees", "live_bytes"}}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	for _, g := range p.Group(stackcollect.ByFunction) {
		if g.Flat.Allocs > 0 { // the others only call functions that allocate
			rows = append(rows, []string{g.Name, number(g.Flat.Allocs), number(g.Flat.Frees), number(g.Flat.LiveBytes())})
		}
	}
	return csv.NewWriter(d.w).WriteAll(rows)
}

var (
	thumbnails [100][]byte
	current    []byte
)

func decode() { current = make([]byte, 32<<10) }

func shrink(i int) {
	thumbnails[i] = make([]byte, 1<<10)
	copy(thumbnails[i], current)
}

func run(report io.Writer) error {
	if err := sampler.StartAllocationSampling(sampler.Rate(1)); err != nil {
		return err
	}
	for i := range thumbnails {
		decode()
		shrink(i)
	}
	return sampler.StopAllocationSamplingWith(csvDumper{report}, 2)
}

func main() {
	if err := run(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
