package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
	"github.com/allocprof/allocprof/stackcollect"
)

var holdersCommand = command{
	name:     "holders",
	summary:  "list the variables and goroutines that hold the live heap",
	synopsis: "[-o FILE] [-binary PATH] [-n N] GRAPH|HEAPDUMP",
	details: `GRAPH is a heap graph of a hooked program. HEAPDUMP is a file that
debug.WriteHeapDump wrote, in any Go program. Both are named from their binary.
The file of -o is a profile: it needs no binary, and has none of the heap's
contents. 'allocprof top -by holder' reads it back, from .json or .pb.gz.`,
	example: `allocprof holders -binary ./server heap.dump
allocprof holders -o now.json server.rec.graph
allocprof top -by holder -base earlier.json now.json`,
	setup: setupHolders,
}

func setupHolders(flags *flag.FlagSet) action {
	output := flags.String("o", "", "also write the profile to `FILE`, in the format that its extension names")
	binary := flags.String("binary", "", "take names from the program at `PATH` (default: where a graph says that it was)")
	rows := flags.Int("n", 20, "show `N` rows; 0 shows all")
	return func(ctx context.Context, std streams, args []string) error {
		switch {
		case len(args) != 1:
			return usagef("name one heap graph or heap dump")
		case *rows < 0:
			return usagef("-n must not be negative")
		}
		var format *outputFormat
		if *output != "" {
			var err error
			if format, err = chooseOutputFormat("", *output); err != nil || format.dumper == nil || format.isPicture {
				return usagef("-o needs a name that ends in .json, .pb.gz, .html, .folded or .txt")
			}
			if err := refuseToReplace(*output, args[0], *binary); err != nil {
				return err
			}
		}
		x, err := findHolders(args[0], *binary)
		if err != nil {
			return err
		}
		if format != nil {
			write := func(w io.Writer) error { return boundary.Dump(format.dumper(w), x) }
			if strings.EqualFold(filepath.Ext(*output), ".gz") && format.name != "pprof" { // which always is
				write = gzipped(write)
			}
			if err := writeOutput(ctx, std, *output, write); err != nil {
				return err
			}
		}
		opts := []dump.Option{dump.GroupBy(stackcollect.ByHolder), dump.Limit(*rows)}
		if wantsColor(std.out) {
			opts = append(opts, dump.Color())
		}
		return boundary.Dump(dump.Table(std.out, opts...), x)
	}
}

func findHolders(path, binary string) (*index.Index, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	result, err := heapgraph.AnalyzeFile(f, binary)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return result.Index, nil
}
