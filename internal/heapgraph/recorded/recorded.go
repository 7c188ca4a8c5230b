// Package recorded gathers all that a recording can tell of its program, for the
// command and for a handler inside that program.
package recorded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/hooks/recording"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/index"
)

// Holders has a recorded program write a graph, and analyzes it. If the program
// has ended, it takes the last graph that it wrote.
func Holders(ctx context.Context, path, binary string) (*heapgraph.Result, recording.Graph, error) {
	graph, err := recording.RequestGraph(ctx, path)
	if err != nil {
		return nil, graph, err
	}
	f, err := os.Open(graph.Path)
	if err != nil {
		return nil, graph, err
	}
	defer f.Close()
	result, err := heapgraph.AnalyzeFile(f, binary)
	if err != nil {
		return nil, graph, fmt.Errorf("%s: %w", graph.Path, err)
	}
	if graph.Saved {
		result.Index.Note("The program has ended. The holders are from the last graph that it wrote, at " + graph.Time.UTC().Format(time.DateTime) + " UTC.")
	}
	return result, graph, nil
}

// Evidence reads a recording, and adds the holders if they are wanted and can be
// had. Call done once it has been explained.
func Evidence(ctx context.Context, path, binary string, withHolders bool) (e *explain.Evidence, done func(), err error) {
	r, err := recording.Open(path, binary)
	if err != nil {
		return nil, nil, err
	}
	defer r.Close()
	x, err := r.Read()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	e, done = &explain.Evidence{Heap: x, State: r.State(), Ended: r.Ending() != ""}, func() {}
	if !e.Ended {
		e.ForGrowth, e.ForRivals = "Ask again later, when it has run more GCs.", "Ask again in a few minutes, to compare two graphs."
	}
	if !withHolders {
		return e, done, nil
	}
	// The new graph takes the name of the last one, which stays readable while it is open.
	if last, err := r.OpenGraph(path + table.WalkSuffix); err == nil {
		done = func() { _ = last.Close() }
		e.Earlier = func() *index.Index {
			if result, err := heapgraph.AnalyzeFile(last, binary); err == nil {
				return result.Index
			}
			return nil
		}
	}
	result, graph, err := Holders(ctx, path, binary)
	if err != nil {
		e.ForHolders = explain.Sentence(errors.New(strings.TrimPrefix(err.Error(), path+": ")))
		return e, done, nil
	}
	if e.Held, e.Stacks, e.HeldIsOlder = result.Index, result.Stacks, graph.Saved; graph.Saved {
		e.Earlier = nil
	}
	return e, done, nil
}
