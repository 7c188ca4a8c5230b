package self

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type node struct{ left, right, parent *node }

func grow(n int, parent *node) *node {
	if n == 0 {
		return nil
	}
	t := &node{parent: parent}
	t.left, t.right = grow((n-1)/2, t), grow(n-1-(n-1)/2, t)
	return t
}

var heap struct {
	tree   *node
	inside []**node
	parts  []string
	boxed  any
}

// fan gives each object below it a path of its own.
type fan[T any] struct{ a, b, c, d, e, f, g, h *T }

func fanOf[T any](below func() *T) func() *fan[T] {
	return func() *fan[T] { return &fan[T]{below(), below(), below(), below(), below(), below(), below(), below()} }
}

const manyObjects = 300_000

// shapes each make another part of an analysis large.
var shapes = map[string]func(*testing.T){
	"a tree": func(*testing.T) { heap.tree = grow(manyObjects, nil) },
	"pointers into objects": func(*testing.T) {
		for range manyObjects {
			heap.inside = append(heap.inside, &new(node).parent)
		}
	},
	"parts of one string": func(*testing.T) {
		text := strings.Repeat("x", 2*manyObjects)
		for i := range manyObjects {
			heap.parts = append(heap.parts, text[i:][:1+i%1000])
		}
	},
	"many paths": func(*testing.T) {
		heap.boxed = fanOf(fanOf(fanOf(fanOf(fanOf(func() *node { return new(node) })))))()
	},
	"goroutines": func(t *testing.T) {
		var started, ended sync.WaitGroup
		started.Add(5000)
		for range 5000 {
			ended.Go(func() {
				started.Done()
				<-t.Context().Done()
			})
		}
		started.Wait()
		t.Cleanup(ended.Wait)
	},
}

// tally is a budget that refuses what would pass its limit.
type tally struct {
	sync.Mutex
	reserved, limit int64
	err             error
}

var errFull = errors.New("full")

func (b *tally) Reserve(bytes int64) error {
	b.Lock()
	defer b.Unlock()
	b.reserved += bytes
	if b.reserved > b.limit {
		b.err = errFull
	}
	return b.err
}

func (b *tally) Err() error {
	b.Lock()
	defer b.Unlock()
	return b.err
}

func allocatedBy(f func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestAnAnalysisTakesNoMoreThanItReserves(t *testing.T) {
	for name, build := range shapes {
		t.Run(name, func(t *testing.T) {
			build(t)
			defer func() { heap.tree, heap.inside, heap.parts, heap.boxed = nil, nil, nil, nil }()
			runtime.GC()
			graph, err := graphfile.Scratch()
			check(t, err)
			defer graph.Close()
			check(t, writeGraph(t.Context(), graph, false))

			binary, err := heapgraph.SelfBytes()
			check(t, err)
			forProgram := binary.Kept - binary.Tables + binary.Garbage
			var program *heapgraph.Program
			var release func()
			taken := allocatedBy(func() { program, release, err = heapgraph.OpenSelf() })
			check(t, err)
			defer release()
			var result *heapgraph.Result
			budget := &tally{limit: 1 << 40}
			taken += allocatedBy(func() { result, err = heapgraph.Analyze(graph, program, heapgraph.Options{Budget: budget}) })
			check(t, err)
			taken += result.Mapped
			if reserved := forProgram + budget.reserved; taken > reserved || taken < reserved/3 {
				t.Errorf("%d bytes were reserved, and %d taken", reserved, taken)
			}

			// A refusal at the first reservation, and at the last. Resolvers that race may store a
			// detail twice, so a run may need a little less than the one before, and is then repeated.
			for _, limit := range []int64{0, budget.reserved - 1} {
				for {
					again := &tally{limit: limit}
					taken = allocatedBy(func() { _, err = heapgraph.Analyze(graph, program, heapgraph.Options{Budget: again}) })
					if again.err != nil || err != nil {
						break
					}
					limit = again.reserved - 1
				}
				if !errors.Is(err, errFull) || limit == 0 && taken > 1<<20 {
					t.Errorf("under a limit of %d: %d bytes were taken, and the error is %v", limit, taken, err)
				}
			}
		})
	}
}

func TestACancelledWalkCannotWrite(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "graph"))
	check(t, err)
	defer file.Close()
	ctx, cancel := context.WithCancel(t.Context())
	var writeErr error
	err = writeUntilDone(ctx, file, func() error {
		_, writeErr = file.WriteAt([]byte("x"), 0)
		check(t, writeErr)
		for cancel(); writeErr == nil; runtime.Gosched() {
			_, writeErr = file.WriteAt([]byte("x"), 0)
		}
		return writeErr
	})
	if !errors.Is(writeErr, syscall.EBADF) || !errors.Is(err, context.Canceled) {
		t.Errorf("the write ended with %v, and the walk with %v", writeErr, err)
	}
}
