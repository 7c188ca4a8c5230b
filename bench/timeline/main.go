// Command timeline measures what the timeline costs a recorded program that has
// 100,000 stacks with live objects.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func main() {
	stacks := flag.Int("stacks", 100_000, "how many stacks have a live object")
	seconds := flag.Int("seconds", 20, "how long to measure each program, with a collection each second")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*stacks, *seconds); err != nil {
		log.Fatal(err)
	}
}

func run(stacks, seconds int) error {
	dir, err := os.MkdirTemp("", "allocprof-timeline")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	worker := filepath.Join(dir, "worker")
	tool, err := gocommand.Allochook(dir)
	if err == nil {
		err = gocommand.Build(tool, "bench/timeline/worker", worker)
	}
	if err != nil {
		return err
	}
	// A session has the same hooks and table as a recording, and no timeline.
	var shares, pauses [2]float64
	for i, record := range []string{"", filepath.Join(dir, "worker.rec")} {
		cmd := exec.Command(worker, fmt.Sprint(stacks), fmt.Sprint(seconds))
		cmd.Env, cmd.Stderr = append(os.Environ(), "ALLOCPROF_RECORD="+record, "ALLOCPROF_RATE=1"), os.Stderr
		out, err := cmd.Output()
		if err == nil {
			_, err = fmt.Sscan(string(out), &shares[i], &pauses[i])
		}
		if err != nil {
			return fmt.Errorf("the worker: %w", err)
		}
	}
	fmt.Printf("%-34s %9s %10s %9s\n", "", "session", "recording", "added")
	fmt.Printf("%-34s %8.3f%% %9.3f%% %8.3f%%\n", "of a core, between collections", 100*shares[0], 100*shares[1], 100*(shares[1]-shares[0]))
	fmt.Printf("%-34s %6.3f ms %7.3f ms %6.3f ms\n", "a collection's pauses, median", 1e3*pauses[0], 1e3*pauses[1], 1e3*(pauses[1]-pauses[0]))
	fmt.Println("What is added includes the process's account. It does not depend on the rate, or on how much is allocated.")
	return nil
}
