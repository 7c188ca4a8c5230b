//go:build linux

// Command service measures examples/service under wrk on loopback, while it
// exports every second and serves windows, and its destination is stopped and
// restarted. Run it from the module's root, on a quiet machine:
//
//	go run ./bench/service
//
// A profiled and an unprofiled process take turns under load, and the one that
// waits is suspended. The unprofiled one is always a plain build that opens no
// window. The exit status is 1 if a check fails.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

var (
	duration = flag.Duration("duration", 10*time.Minute, "of the load for each build, half of it on the profiled process; up to 55m")
	turn     = flag.Duration("turn", 2*time.Second, "of one process under load, in whole seconds")
	builds   = flag.String("builds", "plain,hooked", "to measure")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	names := strings.Split(*builds, ",")
	switch {
	case *turn < time.Second || *turn > 10*time.Second || *turn%time.Second != 0:
		return errors.New("-turn must be whole seconds, from 1s to 10s")
	case *duration < 12**turn || *duration > 55*time.Minute:
		return errors.New("-duration must be at least twelve turns, and at most 55m")
	case slices.ContainsFunc(names, func(name string) bool { return name != "plain" && name != "hooked" }):
		return errors.New("-builds must be plain, hooked or plain,hooked")
	}
	if _, err := exec.LookPath("wrk"); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "allocprof-service")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := build(dir, slices.Contains(names, "hooked")); err != nil {
		return err
	}
	var failed []error
	for _, name := range names {
		fmt.Printf("\n%s build, %v in turns of %v\n", name, *duration, *turn)
		result, err := measure(ctx, filepath.Join(dir, name), filepath.Join(dir, "plain"))
		if err == nil && result.engine != name {
			err = fmt.Errorf("its profiles come from the %s engine", result.engine)
		}
		if err == nil {
			err = result.report(os.Stdout)
		}
		if err != nil {
			failed = append(failed, fmt.Errorf("%s build: %w", name, err))
		}
	}
	return errors.Join(failed...)
}

func build(dir string, hooked bool) error {
	if err := gocommand.Build("go", "examples/service", filepath.Join(dir, "plain")); err != nil || !hooked {
		return err
	}
	allochook, err := gocommand.Allochook(dir)
	if err != nil {
		return err
	}
	return gocommand.Build(allochook, "examples/service", filepath.Join(dir, "hooked"))
}
