package graphwriter

import (
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/allocprof/allocprof/internal/hooks/table"
)

// Follower reads a graph while it is written. The graph has neither its goroutine nor what it
// allocates, so long as it stores none of that where the program could reach it.
type Follower struct {
	// Read is called for each attempt at the graph, on another goroutine. If the attempt
	// fails, so does the reader.
	Read func(graph io.Reader, from table.WalkFollower)

	// reading is held until Read returns. It is no channel, since the runtime's goroutine is
	// outside the caller's synctest bubble.
	reading sync.Mutex
}

// Write is [Write] with the follower, which may still be reading when it returns.
func (f *Follower) Write(file *os.File, tableHandle uintptr) error {
	return write(file, tableHandle, f)
}

// Wait returns once Read has, or at once if it was never called.
func (f *Follower) Wait() {
	f.reading.Lock()
	defer f.reading.Unlock()
}

// walk makes one attempt. f may be nil.
func (f *Follower) walk(file *os.File, order table.WalkOrder) table.WalkOutcome {
	if f == nil {
		return link.Write(order)
	}
	graph := &tail{file: file}
	f.reading.Lock()
	order.Follow = func(from table.WalkFollower) {
		defer f.reading.Unlock()
		graph.nap = from.Nap
		f.Read(graph, from)
	}
	outcome := link.Write(order)
	graph.hasFailed.Store(outcome.Problem != 0)
	graph.hasEnded.Store(true)
	if outcome.Problem != 0 {
		f.Wait() // the file is about to be emptied
	}
	return outcome
}

// tail reads a file that grows until its walk has ended.
type tail struct {
	file                *os.File
	offset              int64
	nap                 func()
	hasEnded, hasFailed atomic.Bool
}

var errWalkFailed = errors.New("the graph was not finished")

func (t *tail) Read(into []byte) (int, error) {
	for ; !t.hasFailed.Load(); t.nap() {
		hasEnded := t.hasEnded.Load()
		n, err := t.file.ReadAt(into, t.offset)
		t.offset += int64(n)
		switch {
		case n > 0:
			return n, nil
		case hasEnded || !errors.Is(err, io.EOF):
			return 0, err
		}
	}
	return 0, errWalkFailed
}
