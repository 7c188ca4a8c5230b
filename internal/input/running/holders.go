package running

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/goprocess"
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/model"
)

// holders reads a graph and analyzes it. The command may share a memory limit with the
// process, so it takes only what that can spare.
func (p *process) holders(ctx context.Context) (*heapgraph.Result, error) {
	graph, err := graphfile.Scratch()
	if err != nil {
		return nil, err
	}
	defer graph.Close()
	budget := account.NewBudget(ctx)
	result, err := p.analyzeWhileWriting(graphfile.NewGrowing(graph), budget)
	if err != nil {
		return nil, rewordNoRoom(budget.Cause(err))
	}
	if result.Walk.Rate == 0 {
		x := result.Index
		x.Notes = slices.DeleteFunc(x.Notes, func(n model.Note) bool { return n.Kind == model.NoteNoSamples })
		x.Note(model.Note{Kind: model.NoteNoHeapProfile})
	}
	return result, nil
}

// analyzeWhileWriting reads the binary and loads the graph beside the walk.
func (p *process) analyzeWhileWriting(graph *graphfile.Growing, budget *account.Budget) (*heapgraph.Result, error) {
	var outcome goprocess.Outcome
	var walkErr error
	var walk sync.WaitGroup
	walk.Go(func() {
		outcome, walkErr = p.runtime.WriteGraph(graph, goprocess.Options{Budget: budget, Pid: p.pid, Path: p.binary.Path})
		graph.End(walkErr)
	})
	result, err := p.analyze(graph, budget)
	walk.Wait()
	if err != nil || walkErr != nil {
		return nil, cmp.Or(walkErr, err)
	}
	result.WasReadFromMemory(outcome.UnreadBytes)
	return result, nil
}

func (p *process) analyze(graph io.ReaderAt, budget *account.Budget) (*heapgraph.Result, error) {
	if p.program == nil {
		if err := budget.Reserve(p.binaryBytes.Kept - p.binaryBytes.Tables); err != nil {
			return nil, err
		}
		p.program = heapgraph.NewProgram(p.binary)
	}
	return heapgraph.Analyze(graph, p.program, heapgraph.Options{Budget: budget})
}

var errNoRoom = errors.New("the command has too little memory")

// rewordNoRoom rewords an [account.NoRoomError], whose own advice is for an analysis inside the process.
func rewordNoRoom(err error) error {
	refusal, isRefusal := errors.AsType[*account.NoRoomError](err)
	if !isRefusal {
		return err
	}
	need := "more memory"
	if refusal.Need > 0 {
		need = "at least " + display.Bytes(refusal.Need) + " more"
	}
	return fmt.Errorf("%w: the analysis needs %s, and only %s is left under %s. "+
		"Run allocprof outside that limit, as on the container's host",
		errNoRoom, need, display.Bytes(refusal.Room.Bytes), refusal.Room.Under)
}
