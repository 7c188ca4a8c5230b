package self

import (
	"io"
	"os"
	"sync"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/hooks/graphwriter"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// loading is a graph that is loaded on one core while the hooked runtime writes it on another.
type loading struct {
	budget   *account.Budget
	asked    []uint64
	follower graphwriter.Follower
	graph    *objects.Graph
	err      error
	closing  sync.WaitGroup
}

// follow returns once the graph is written.
func (l *loading) follow(file *os.File, tableHandle uintptr) error {
	l.follower.Read = l.load
	return l.follower.Write(file, tableHandle)
}

func (l *loading) load(graph io.Reader, from table.WalkFollower) {
	defer hooked.Unmute(hooked.Mute())
	defer recoverInto(&l.err)
	code, types := gobinary.Range{Start: from.Text, End: from.TextEnd}, gobinary.Range{Start: from.Types, End: from.TypesEnd}
	l.graph, l.err = objects.Load(graph, code, types, l.budget.WithoutCancel(), l.asked...) // a cancelled walk fails the reader
}

func (l *loading) analyze(file *os.File, program *heapgraph.Program, options heapgraph.Options) (*heapgraph.Result, error) {
	l.follower.Wait()
	if l.err != nil {
		return nil, l.err
	}
	l.graph.SetBudget(l.budget)
	// The system takes a while to free a large file, and the search leaves a core idle.
	l.closing.Go(func() { _ = file.Close() })
	return heapgraph.AnalyzeLoaded(l.graph, program, options)
}

func (l *loading) close() {
	l.follower.Wait()
	l.closing.Wait()
	if l.graph != nil {
		l.graph.Close()
	}
}
