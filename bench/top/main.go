// Command top times "allocprof top" against "go tool pprof -top" on one large
// heap profile, and exits with status 1 if allocprof is the slower.
//
//	go run ./bench/top [-diff | -list] [-stacks N] [-runs N]
package main

import (
	"errors"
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
	measure := compare
	if *diff {
		measure = compareDiff
	}
	if *list {
		measure = compareList
	}
	if err := measure(*stacks, *runs); err != nil {
		log.Fatal(err)
	}
}

func compare(stacks, runs int) error {
	dir, err := os.MkdirTemp("", "bench-top")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	p, file := syntheticProfile(stacks), filepath.Join(dir, "heap.pb.gz")
	if err := atomicfile.Write(file, func(w io.Writer) error { return dump.Pprof(w).Dump(p) }); err != nil {
		return err
	}
	allocprof, pprof, err := tools(dir)
	if err != nil {
		return err
	}
	times, err := timeInTurns(runs, p.Group(stackcollect.ByFunction)[0].Name,
		[]string{allocprof, "top", "-n", "20", file},
		[]string{pprof, "-top", "-nodecount=20", "-symbolize=none", file})
	if err != nil {
		return err
	}
	fmt.Printf("%d stacks, %d runs each, in turns\n", len(p.Entries), runs)
	if printTimes(times, "allocprof top", "go tool pprof -top") > 1 {
		return errors.New("allocprof top is the slower")
	}
	return nil
}

// tools builds allocprof into dir. It returns pprof's own binary, so that the go
// command's start does not count against it.
func tools(dir string) (allocprof, pprof string, err error) {
	if _, err := output("go", "build", "-o", dir, "github.com/allocprof/allocprof/cmd/allocprof"); err != nil {
		return "", "", err
	}
	pprof, err = output("go", "tool", "-n", "pprof")
	return filepath.Join(dir, "allocprof"), strings.TrimSpace(pprof), err
}

// printTimes returns the ratio of the first command's median to the second's.
func printTimes(times [][]float64, names ...string) float64 {
	runs := len(times[0])
	for i, name := range names {
		fmt.Printf("%-26s median %.2f s (%.2f to %.2f)\n", name, times[i][runs/2], times[i][0], times[i][runs-1])
	}
	ratio := times[0][runs/2] / times[1][runs/2]
	fmt.Printf("ratio %.2f\n", ratio)
	return ratio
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
