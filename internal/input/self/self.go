// Package self finds the holders of this process's heap, on either build.
package self

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/engine/marker"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/goprocess"
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/hooks/graphwriter"
	"github.com/allocprof/allocprof/internal/session"
)

// IsPlain reports whether [Holders] reads the heap from memory, with the runtime's own samples.
func IsPlain() bool { return !graphwriter.Available() }

// Work is [account.Work], whose allocations no window records.
func Work(ctx context.Context, do func(context.Context) error) error {
	defer hooked.Unmute(hooked.Mute())
	return account.Work(ctx, hooked.TableBytes, do)
}

// Holders returns the whole live heap by holder. s, which may be nil, must be
// open. On the hooked build, the entries that have a stack are exactly its live
// objects. On the plain build they are all the runtime's samples that its scope
// and owner admit, older ones too.
//
// heapIsRead, if not nil, is called when s is no longer needed. A plain session at
// rate 1 would sample the analysis, and make it ten times as slow. asked is as in [heapgraph.Options].
//
// An analysis that does not fit in memory fails with an [account.NoRoomError].
func Holders(ctx context.Context, s *session.Session, heapIsRead func(), asked ...uint64) (result *heapgraph.Result, err error) {
	err = Work(ctx, func(ctx context.Context) error {
		result, err = holders(ctx, s, heapIsRead, asked)
		return err
	})
	return result, err
}

func holders(ctx context.Context, s *session.Session, heapIsRead func(), asked []uint64) (*heapgraph.Result, error) {
	file, err := graphfile.Scratch()
	if err != nil {
		return nil, failed(err)
	}
	defer file.Close()
	graph := loading{asked: asked}
	defer graph.close()
	var outcome goprocess.Outcome
	var config engine.Config
	read := func(c engine.Config, table uintptr) (err error) {
		// One collection drops the garbage. A second would empty the pools.
		config = c
		if !c.NoGC {
			runtime.GC()
		}
		if err := checkRoom(ctx); err != nil {
			return failed(err)
		}
		graph.budget = account.NewBudget(ctx)
		if IsPlain() {
			outcome, err = writePlainGraph(ctx, file, false)
		} else {
			err = writeUntilDone(ctx, file, func() error { return graph.follow(file, table) })
		}
		return failed(err)
	}
	if s == nil {
		err = read(config, 0)
	} else {
		err = s.WhileOpen(read)
	}
	if err != nil {
		return nil, err
	}
	if heapIsRead != nil {
		heapIsRead()
	}
	options := heapgraph.Options{Depth: config.Depth, Asked: asked}
	if config.NoGC {
		options.LiveBytes = account.LiveBefore()
	}
	if !IsPlain() {
		r, err := withProgram(graph.budget, func(p *heapgraph.Program) (*heapgraph.Result, error) { return graph.analyze(file, p, options) })
		return r, failed(err)
	}
	options.ReadStack = func(pcs []uintptr) (string, bool) {
		marks := marker.Read(pcs)
		return marks.Tag, config.Admits(marks.Tag, marks.Owner)
	}
	r, err := analyzeFile(file, graph.budget, options)
	if err != nil {
		return nil, failed(err)
	}
	r.WasReadFromMemory(outcome.UnreadBytes)
	return r, nil
}

func analyzeFile(graph *os.File, budget *account.Budget, options heapgraph.Options) (*heapgraph.Result, error) {
	options.Budget = budget
	return withProgram(budget, func(p *heapgraph.Program) (*heapgraph.Result, error) { return heapgraph.Analyze(graph, p, options) })
}

// withProgram opens the binary. That must wait until the graph is written, or it would be part of the heap.
func withProgram(budget *account.Budget, analyze func(*heapgraph.Program) (*heapgraph.Result, error)) (result *heapgraph.Result, err error) {
	defer recoverInto(&err)
	bytes, err := programBytes()
	if err != nil {
		return nil, err
	}
	if err := budget.Reserve(bytes); err != nil {
		return nil, err
	}
	program, release, err := heapgraph.OpenSelf()
	if err != nil {
		return nil, err
	}
	defer release()
	result, err = analyze(program)
	return result, budget.Cause(err)
}

// failed adds context to an error, unless it is nil or an [account.NoRoomError].
func failed(err error) error {
	_, isRefusal := errors.AsType[*account.NoRoomError](err)
	if err == nil || isRefusal {
		return err
	}
	return fmt.Errorf("allocprof: finding holders: %w", err)
}

// recoverInto, when deferred, turns a panic of an analysis into an error. No report is
// worth the program that it describes.
func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the analysis failed, which is a bug in allocprof: %v", cause)
	}
}
