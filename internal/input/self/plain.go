package self

import (
	"context"
	"fmt"
	"os"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/goprocess"
)

// writePlainGraph reads the heap from this process's memory, as another process would.
func writePlainGraph(ctx context.Context, graph *os.File, onlyLengths bool) (goprocess.Outcome, error) {
	to := &graphFile{file: graph, budget: asNeeded{ctx}, isInMemory: isInMemory(graph)}
	return goprocess.WriteOwnGraph(to, goprocess.Options{Budget: to.budget, Path: heapgraph.OwnFile(), OnlyLengths: onlyLengths})
}

// asNeeded is a budget that checks for room only when asked. Watching it would allocate in the
// heap that is being read.
type asNeeded struct{ ctx context.Context }

func (a asNeeded) Reserve(bytes int64) error { return account.Require(a.ctx, bytes) }

func (a asNeeded) Err() error {
	if a.ctx.Err() == nil {
		return nil
	}
	return context.Cause(a.ctx)
}

// graphFile asks for room as it grows, if it counts as the process's memory.
type graphFile struct {
	file       *os.File
	budget     asNeeded
	isInMemory bool
	room       int
}

func (g *graphFile) Write(data []byte) (int, error) {
	const step = 4 << 20
	g.room -= len(data)
	if g.isInMemory && g.room < 0 {
		g.room += step
		if err := g.budget.Reserve(step); err != nil {
			return 0, fmt.Errorf("the heap graph is kept in memory, unless TMPDIR names a disk: %w", err)
		}
	}
	n, err := g.file.Write(data)
	if err != nil {
		err = fmt.Errorf("the heap graph could not be written: make room in %s, or set TMPDIR: %w", os.TempDir(), err)
	}
	return n, err
}
