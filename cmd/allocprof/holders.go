package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/format/load"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/recorded"
	"github.com/allocprof/allocprof/internal/hooks/recording"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
	"github.com/allocprof/allocprof/stackcollect"
)

var holdersCommand = command{
	name:     "holders",
	summary:  "list the variables and goroutines that hold the live heap",
	synopsis: "[-o FILE] [-binary PATH] [-n N] RECORDING|URL|GRAPH|HEAPDUMP",
	details: `Given a RECORDING, it has the running program write its heap graph to
RECORDING.graph, without stopping. If the program has ended, it reads the last
graph there, such as one that ALLOCPROF_HOLDERS_AT saved. GRAPH is such a file.
HEAPDUMP is a file that debug.WriteHeapDump wrote, in any Go program. These are
named from their binary. URL is where allochttp.Handler is mounted, with its last
slash, or its holders page. A plain build needs ?pause=1.
The file of -o is a profile: it needs no binary, and has none of the heap's
contents. 'allocprof top -by holder' reads it back, from .json or .pb.gz.`,
	example: `allocprof holders server.rec
allocprof holders -binary ./server heap.dump
allocprof holders -o now.json server.rec
allocprof top -by holder -base earlier.json now.json`,
	setup: setupHolders,
}

func setupHolders(flags *flag.FlagSet) action {
	output := flags.String("o", "", "also write the profile to `FILE`, in the format that its extension names")
	binary := flags.String("binary", "", "take names from the program at `PATH` (default: where a graph says that it was)")
	rows := flags.Int("n", 20, "show `N` rows; 0 shows all")
	var filters filterFlags
	filters.declare(flags)
	return func(ctx context.Context, std streams, args []string) error {
		switch {
		case len(args) != 1:
			return usagef("name one recording, URL, heap graph or heap dump")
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
		x, err := findHolders(ctx, args[0], *binary)
		if err == nil {
			x, err = filters.apply(x)
		}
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

func findHolders(ctx context.Context, name, binary string) (*index.Index, error) {
	if load.IsURL(name) {
		return downloadHolders(ctx, name)
	}
	var result *heapgraph.Result
	var err error
	if recording.Matches(headOf(name)) {
		result, _, err = recorded.Holders(ctx, name, binary)
	} else {
		result, err = analyzeGraph(name, binary)
	}
	if err != nil {
		return nil, err
	}
	return result.Index, nil
}

// headOf returns the first bytes of a regular file, or none. It leaves a pipe unread.
func headOf(name string) []byte {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer f.Close()
	head := make([]byte, 64)
	n, _ := f.ReadAt(head, 0)
	return head[:n]
}

func analyzeGraph(name, binary string) (*heapgraph.Result, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	result, err := heapgraph.AnalyzeFile(f, binary)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}

func downloadHolders(ctx context.Context, address string) (*index.Index, error) {
	if page, err := url.Parse(address); err == nil && strings.HasSuffix(page.Path, "/") {
		address = page.JoinPath("holders").String()
	}
	file, err := load.Read(ctx, address, load.Options{})
	if err != nil {
		return nil, err
	}
	if file.Heap == nil || !file.Heap.HasHolders() {
		return nil, fmt.Errorf("%s: this profile has no holders: give the URL of the handler's holders page", file.Name)
	}
	return file.Heap, nil
}
