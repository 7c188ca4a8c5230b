// Command overhead prints what profiling costs, beside runtime/pprof.
//
//	go run ./bench/overhead [-rounds N] [-only REGEXP] [-variants REGEXP] [-instructions]
//
// Each variant is a process of its own. They take turns of a tenth of a second,
// so that a noisy machine slows them alike. A figure is the median of the ratios
// within rounds, with half their interquartile range. The output is also input
// for benchstat: benchstat -col /variant FILE
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

// builds are this command, built both ways.
type builds struct{ dir, allochook, plain, hooked, source, exports string }

func main() {
	rounds := flag.Int("rounds", 21, "turns that each variant takes")
	only := flag.String("only", "", "run the workloads and measures that match: parser, json, …, memory, build, collector")
	chosen := flag.String("variants", "", "run only the variants that match, beside the unprofiled one: hooked-1, recording, …")
	instructions := flag.Bool("instructions", false, "count instructions with valgrind instead of timing")
	isWorker := flag.Bool("serve", false, "be a worker (for the command's own use)")
	flag.Parse()
	if *isWorker {
		serve(flag.Arg(0), flag.Arg(1))
		return
	}
	if *rounds < 1 {
		check(fmt.Errorf("-rounds %d: want at least 1", *rounds))
	}
	wanted := must(regexp.Compile(*only)).MatchString
	isChosen := must(regexp.Compile(*chosen)).MatchString
	variants = slices.DeleteFunc(variants, func(v variant) bool { return v.name != "none" && !isChosen(v.name) })
	b := build()
	defer os.RemoveAll(b.dir)
	fmt.Printf("goos: %s\ngoarch: %s\ngo: %s\ncores: %d\n", runtime.GOOS, runtime.GOARCH, runtime.Version(), runtime.GOMAXPROCS(0))

	costs := costTable()
	for _, w := range workloads {
		switch {
		case !wanted(w.name):
		case !*instructions:
			costs.addCosts(w.name, b.timeWorkload(w, *rounds))
		case !w.huge:
			costs.addCosts(w.name, b.countInstructions(w))
		}
	}
	others := table{{"measure", "result"}}
	for _, m := range []struct {
		name string
		run  func(rounds int) table
	}{{"memory", b.measureMemory}, {"build", b.timeBuilds}} {
		if wanted(m.name) && !*instructions {
			others = append(others, m.run(*rounds)...)
		}
	}
	costs.print()
	others.print()
	if wanted("collector") && !*instructions {
		b.runCollector()
	}
}

func build() builds {
	dir := must(os.MkdirTemp("", "allocprof-overhead"))
	b := builds{
		dir: dir, allochook: must(gocommand.Allochook(dir)),
		plain: filepath.Join(dir, "normal"), hooked: filepath.Join(dir, "hooked"),
		source:  filepath.Join(must(gocommand.GoRoot()), "src", "net", "http"),
		exports: must(gocommand.Output(gocommand.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}", "net/http"))),
	}
	check(gocommand.Build("go", "bench/overhead", b.plain))
	check(gocommand.Build(b.allochook, "bench/overhead", b.hooked))
	return b
}
