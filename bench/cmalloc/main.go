// Cmalloc measures what sampler/cmalloc costs a go-sqlite3 program, beside heaptrack
// and jemalloc's profiler, and checks its live bytes against valgrind's. It needs
// Debian's libsqlite3-dev, heaptrack, libjemalloc2 and valgrind.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

var (
	orders = flag.Int("orders", 50_000, "inserts and queries in each run")
	rounds = flag.Int("rounds", 7, "runs of each row, in turn")
	plain  = flag.Bool("plain", false, "use the plain build, whose sessions cost more for the Go heap")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	dir, err := os.MkdirTemp("", "cmalloc")
	if err == nil {
		err = run(dir)
		_ = os.RemoveAll(dir)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(dir string) error {
	without, with, err := buildWorkers(dir)
	if err != nil {
		return err
	}
	if err := compareLive(dir, without, with); err != nil {
		return err
	}
	jemalloc := []string{"env", "LD_PRELOAD=libjemalloc.so.2"}
	return measure([]row{
		{name: "no profiler", line: []string{without}},
		{name: "cmalloc, no window", line: []string{with}},
		{name: "default rate, Go heap only", line: []string{without, "-rate=4096"}},
		{name: "default rate, with cmalloc", line: []string{with, "-rate=4096"}, base: 2},
		{name: "every allocation, Go heap only", line: []string{without, "-rate=1"}},
		{name: "every allocation, with cmalloc", line: []string{with, "-rate=1"}, base: 4},
		{name: "heaptrack (C only)", line: []string{"heaptrack", "-o", filepath.Join(dir, "heaptrack"), without}},
		{name: "jemalloc, no profiler", line: append(jemalloc, without)},
		{name: "jemalloc, lg_prof_sample:0 (C only)", line: append(jemalloc, "MALLOC_CONF=abort_conf:true,prof:true,lg_prof_sample:0", without), base: 7},
	})
}

// The worker is a module of its own, and uses the system's SQLite: go-sqlite3's
// copy takes minutes to compile.
func buildWorkers(dir string) (without, with string, err error) {
	root, err := gocommand.Root()
	tool := "go"
	if err == nil && !*plain {
		tool, err = gocommand.Allochook(dir)
	}
	build := func(tags string) string {
		path := filepath.Join(dir, strings.ReplaceAll(tags, ",", "-"))
		cmd := gocommand.Command(tool, "build", "-tags", tags, "-o", path, ".")
		cmd.Dir, cmd.Env = filepath.Join(root, "bench/cmalloc/testdata/worker"), append(os.Environ(), "GOWORK=off")
		if err == nil {
			_, err = gocommand.Output(cmd)
		}
		return path
	}
	without, with = build("libsqlite3"), build("libsqlite3,cmalloc")
	return without, with, err
}

// field returns the rest of the line that starts with name.
func field(out, name string) string {
	for line := range strings.Lines(out) {
		if rest, ok := strings.CutPrefix(line, name+": "); ok {
			return strings.TrimSpace(rest)
		}
	}
	return ""
}

type row struct {
	name    string
	line    []string
	base    int // the row that differs only in not profiling C
	seconds []float64
}

func (r *row) median() float64 { return slices.Sorted(slices.Values(r.seconds))[len(r.seconds)/2] }

func measure(rows []row) error {
	for range max(*rounds, 1) {
		for i := range rows {
			r := &rows[i]
			out, err := gocommand.Output(exec.Command(r.line[0], append(slices.Clone(r.line[1:]), "-orders", strconv.Itoa(*orders))...))
			if err != nil {
				return err
			}
			seconds, err := strconv.ParseFloat(field(out, "seconds"), 64)
			if err != nil {
				return fmt.Errorf("%s printed no time:\n%s", r.name, out)
			}
			r.seconds = append(r.seconds, seconds)
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tmedian\trange\tto no profiler\tto the same without C")
	for i := range rows {
		r := &rows[i]
		fmt.Fprintf(table, "%s\t%.3f s\t%.3f-%.3f\t%.2f×\t%.2f×\n", r.name, r.median(), slices.Min(r.seconds), slices.Max(r.seconds),
			r.median()/rows[0].median(), r.median()/rows[r.base].median())
	}
	return table.Flush()
}
