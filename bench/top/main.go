// Command top times "allocprof top" against "go tool pprof -top" on one large
// heap profile, and exits with status 1 if allocprof is the slower.
//
//	go run ./bench/top [-diff | -list] [-stacks N] [-runs N]
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/atomicfile"
	"github.com/allocprof/allocprof/stackcollect"
)

func main() {
	stacks := flag.Int("stacks", 100_000, "distinct stacks in the profile")
	runs := flag.Int("runs", 5, "timed runs of each command")
	flag.Parse()
	log.SetFlags(0)
	if *stacks < 1 || *runs < 1 {
		log.Fatal("-stacks and -runs must be positive")
	}
	prepare := prepareTop
	if *diff {
		prepare = prepareDiff
	}
	if *list {
		prepare = prepareList
	}
	if err := compare(prepare, *stacks, *runs); err != nil {
		log.Fatal(err)
	}
}

// contest is the same question for both tools. The first argument names each.
type contest struct {
	allocprof, pprof []string
	mustPrint        string
	tooSlow          func(ratio float64) bool
}

func notUnderHalf(ratio float64) bool { return ratio >= 0.5 }

func prepareTop(dir string, p *stackcollect.Profile) (contest, error) {
	file := filepath.Join(dir, "heap.pb.gz")
	return contest{
		allocprof: []string{"top", "-n", "20", file},
		pprof:     []string{"-top", "-nodecount=20", "-symbolize=none", file},
		mustPrint: p.Group(stackcollect.ByFunction)[0].Name,
		tooSlow:   func(ratio float64) bool { return ratio > 1 },
	}, writeProfile(file, p)
}

func writeProfile(file string, p *stackcollect.Profile) error {
	return atomicfile.Write(file, func(w io.Writer) error { return dump.Pprof(w).Dump(p) })
}

// compare has prepare write its files into a folder, and times what it asks for.
func compare(prepare func(dir string, p *stackcollect.Profile) (contest, error), stacks, runs int) error {
	dir, err := os.MkdirTemp("", "bench-top")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	p := syntheticProfile(stacks)
	c, err := prepare(dir, p)
	if err != nil {
		return err
	}
	if _, err := output("go", "build", "-o", dir, "github.com/allocprof/allocprof/cmd/allocprof"); err != nil {
		return err
	}
	// pprof's own binary, so that the go command's start does not count against it.
	pprof, err := output("go", "tool", "-n", "pprof")
	if err != nil {
		return err
	}
	times, err := timeInTurns(runs, c.mustPrint,
		append([]string{filepath.Join(dir, "allocprof")}, c.allocprof...),
		append([]string{strings.TrimSpace(pprof)}, c.pprof...))
	if err != nil {
		return err
	}
	fmt.Printf("%d stacks, %d runs each, in turns\n", len(p.Entries), runs)
	for i, name := range []string{"allocprof " + c.allocprof[0], "go tool pprof " + c.pprof[0]} {
		fmt.Printf("%-26s median %.2f s (%.2f to %.2f)\n", name, times[i][runs/2], times[i][0], times[i][runs-1])
	}
	ratio := times[0][runs/2] / times[1][runs/2]
	fmt.Printf("ratio %.2f\n", ratio)
	if c.tooSlow(ratio) {
		return fmt.Errorf("allocprof %s is too slow", c.allocprof[0])
	}
	return nil
}

// timeInTurns returns each command's sorted times in seconds, after one run that
// warms it up. Every run must name the top function.
func timeInTurns(runs int, topFunction string, commands ...[]string) ([][]float64, error) {
	times := make([][]float64, len(commands))
	for run := range runs + 1 {
		for i, command := range commands {
			start := time.Now()
			report, err := output(command...)
			if err != nil {
				return nil, err
			}
			if run > 0 {
				times[i] = append(times[i], time.Since(start).Seconds())
				slices.Sort(times[i])
			}
			if !strings.Contains(report, topFunction) {
				return nil, fmt.Errorf("%s does not list %s:\n%s", command[0], topFunction, report)
			}
		}
	}
	return times, nil
}

func output(command ...string) (string, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", strings.Join(command, " "), err)
	}
	return string(out), nil
}

// syntheticProfile walks a call graph of 5,000 functions with four calls each,
// to depths of 16 to 32.
func syntheticProfile(stacks int) *stackcollect.Profile {
	const functions, calls = 5000, 4
	random := rand.New(rand.NewPCG(1, 1))
	sites, callees := make([]stackcollect.Frame, functions*calls), make([]int, functions*calls)
	for i := range sites {
		function := i / calls
		sites[i] = stackcollect.Frame{
			PC:       0x400000 + uint64(i)*32,
			Function: fmt.Sprintf("example.com/service/pkg%d.(*Worker).step%04d", function%100, function),
			File:     fmt.Sprintf("/src/service/pkg%d/worker.go", function%100),
			Line:     i,
		}
		callees[i] = random.IntN(functions)
	}
	p := &stackcollect.Profile{Rate: 1}
	for range stacks {
		size, allocs := int64(16)<<random.IntN(10), 1+random.Int64N(1000)
		frees := random.Int64N(allocs)
		e := stackcollect.Entry{
			Stats: stackcollect.Stats{Allocs: allocs, Frees: frees, AllocBytes: allocs * size, FreeBytes: frees * size},
			Stack: make([]stackcollect.Frame, 16+random.IntN(17)),
		}
		function := 0
		for depth := range slices.Backward(e.Stack) {
			site := function*calls + random.IntN(calls)
			e.Stack[depth], function = sites[site], callees[site]
		}
		p.Entries = append(p.Entries, e)
		p.Total.Add(e.Stats)
	}
	return p
}
