package main

import (
	"context"
	"flag"
	"fmt"
	"strconv"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/names/symbols"
)

var prepareCommand = command{
	name:     "prepare",
	summary:  "save a running process's symbols, to name its addresses later",
	synopsis: "PID DIR",
	details: `DIR, which must be new or empty, gets the process's memory map and the symbols
of its Go, C and C++ code. With it, addresses can be named after the process and
its binaries are gone, on any machine. The process is not stopped. Linux only.`,
	example: `allocprof prepare "$(pidof server)" server.symbols`,
	setup:   func(*flag.FlagSet) action { return prepareSymbols },
}

func prepareSymbols(ctx context.Context, std streams, args []string) error {
	if len(args) != 2 {
		return usagef("want a process id and a directory")
	}
	pid, err := strconv.Atoi(args[0])
	if err != nil || pid <= 0 {
		return usagef("%q is not a process id", args[0])
	}
	if args[1] == "" {
		return usagef("the name of the directory is empty")
	}
	files, err := symbols.Prepare(ctx, pid, args[1])
	if err != nil {
		return err
	}
	for _, f := range files {
		if f.Err != nil {
			_, _ = fmt.Fprintf(std.err, "allocprof prepare: skipped %s\n", display.Safe(f.Path+": "+f.Err.Error()))
		} else if _, err := fmt.Fprintf(std.out, "%9s functions  %s\n", display.Count(int64(f.Functions)), display.Safe(f.Path)); err != nil {
			return err
		}
	}
	return nil
}
