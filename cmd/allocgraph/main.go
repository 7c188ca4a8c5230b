// Command allocgraph draws a DOT graph as SVG or PNG, with no Graphviz installed.
// allocprof runs it for those two formats; it is a program of its own so that
// the other subcommands do not wait for its layout engine to start.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/goccy/go-graphviz"

	_ "github.com/allocprof/allocprof/cmd/allocgraph/internal/cachedir"
)

const usage = `allocgraph draws the DOT graph on standard input. allocprof runs it for you.

usage: allocgraph svg|png

It keeps its compiled layout engine in the user's cache directory. Set
ALLOCGRAPH_CACHE to another directory, or to "off".

Example:
  allocprof convert -to dot heap.pb.gz | allocgraph svg >heap.svg
`

const maxGraphBytes = 16 << 20

func main() {
	args := os.Args[1:]
	if len(args) == 1 && slices.Contains([]string{"help", "-h", "-help", "--help"}, args[0]) {
		fmt.Print(usage)
		return
	}
	if len(args) != 1 || args[0] != "svg" && args[0] != "png" {
		fmt.Fprint(os.Stderr, usage)
		os.Exit(1)
	}
	if err := draw(context.Background(), os.Stdout, graphviz.Format(args[0]), os.Stdin); err != nil {
		fmt.Fprintln(os.Stderr, "allocgraph:", err)
		os.Exit(1)
	}
}

func draw(ctx context.Context, w io.Writer, format graphviz.Format, r io.Reader) error {
	dot, err := io.ReadAll(io.LimitReader(r, maxGraphBytes+1))
	if err != nil {
		return err
	}
	if len(dot) > maxGraphBytes {
		return fmt.Errorf("the graph is larger than the limit of %d MiB", maxGraphBytes>>20)
	}
	if format == graphviz.PNG {
		dot = bytes.ReplaceAll(dot, []byte(`\\`), []byte(string(backslashStandIn)))
	}
	graph, err := graphviz.ParseBytes(dot)
	if err != nil {
		return err
	}
	if graph == nil {
		return errors.New("the input holds no DOT graph")
	}
	engine, err := graphviz.New(ctx)
	if err != nil {
		return err
	}
	defer engine.Close()
	if format == graphviz.SVG {
		return engine.Render(ctx, graph, format, w)
	}
	var layout bytes.Buffer
	if err := engine.Render(ctx, graph, "json", &layout); err != nil {
		return err
	}
	return paintPNG(w, layout.Bytes())
}
