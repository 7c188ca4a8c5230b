// Command reading measures what it costs a process to have its profile of
// 100,000 stacks read: by Stop in each format, by the handler and an export, and
// by each tick of a watch while the process is idle.
//
//	go run ./bench/reading [-rounds 7] [-only REGEXP]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

// row is a measure on one build, and the measure whose time it is compared with.
type row struct {
	build, measure, against string
}

func rows() (all []row) {
	for _, format := range formats {
		for _, top := range []string{"all", "10"} {
			all = append(all, row{"hooked", "stop/" + format.name + "/" + top, "WriteTo"})
		}
	}
	for _, build := range []string{"hooked", "plain"} {
		for _, path := range []string{"pprof/StopWith", "pprof/handler", "pprof/export", "pprof/Profile"} {
			all = append(all, row{build, path, "WriteTo"})
		}
		for _, tick := range []string{"tick/Watch", "tick/live", "tick/Export"} {
			all = append(all, row{build, tick, "MemProfile"})
		}
	}
	return append(all, row{"plain", "godeltaprof", "WriteTo"})
}

func main() {
	rounds := flag.Int("rounds", 7, "how often each is measured; the median is shown")
	only := flag.String("only", "", "measure the rows whose BUILD/MEASURE matches")
	stacks := flag.Int("stacks", 100_000, "how many stacks allocate")
	worker := flag.String("worker", "", "take one measure (for the command's own use)")
	flag.Parse()
	if *worker != "" {
		c := measure(*worker, *stacks)
		fmt.Println(c.seconds, c.bytes)
		return
	}
	if *rounds < 1 {
		log.Fatalf("-rounds %d: want at least 1", *rounds)
	}
	wanted := must(regexp.Compile(*only))
	dir := must(os.MkdirTemp("", "allocprof-reading"))
	defer os.RemoveAll(dir)
	check(gocommand.Build("go", "bench/reading", filepath.Join(dir, "plain")))
	check(gocommand.Build(must(gocommand.Allochook(dir)), "bench/reading", filepath.Join(dir, "hooked")))
	// Each measure has a fresh process, since the runtime never forgets a stack.
	run := func(build, measure string) (c cost) {
		out := must(gocommand.Output(exec.Command(filepath.Join(dir, build), "-worker", measure, "-stacks", strconv.Itoa(*stacks))))
		must(fmt.Sscan(out, &c.seconds, &c.bytes))
		return c
	}

	chosen := slices.DeleteFunc(rows(), func(r row) bool { return !wanted.MatchString(r.build + "/" + r.measure) })
	milliseconds, megabytes, ratios := map[row][]float64{}, map[row][]float64{}, map[row][]float64{}
	for range *rounds {
		baselines := map[string]float64{}
		for _, r := range chosen {
			if baselines[r.against] == 0 {
				baselines[r.against] = run("plain", r.against).seconds
			}
			c := run(r.build, r.measure)
			milliseconds[r] = append(milliseconds[r], 1e3*c.seconds)
			megabytes[r] = append(megabytes[r], c.bytes/1e6)
			ratios[r] = append(ratios[r], c.seconds/baselines[r.against])
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "build\tmeasure\tMB allocated\tms\ttime against\trange")
	for _, r := range chosen {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%.3f\t%.1f\t%.2f × %s\t%.2f to %.2f\n", r.build, r.measure,
			median(megabytes[r]), median(milliseconds[r]), median(ratios[r]), r.against, slices.Min(ratios[r]), slices.Max(ratios[r]))
	}
	check(table.Flush())
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
