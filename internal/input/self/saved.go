package self

import (
	"context"
	"os"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/heapgraph"
)

// SavedHolders is [Holders] for a graph of this process that save writes, such as one
// with the samples of its recording. It forces no GC first, and leaves the file.
func SavedHolders(ctx context.Context, save func(context.Context) (path string, err error)) (result *heapgraph.Result, err error) {
	err = Work(ctx, func(ctx context.Context) error {
		if err := checkRoom(ctx); err != nil {
			return err
		}
		path, err := save(ctx)
		if err != nil {
			return err
		}
		graph, err := os.Open(path)
		if err != nil {
			return err
		}
		defer graph.Close()
		result, err = analyzeFile(graph, account.NewBudget(ctx), heapgraph.Options{LiveBytes: account.LiveBefore()})
		return err
	})
	return result, err
}
