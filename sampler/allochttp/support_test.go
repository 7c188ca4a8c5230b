package allochttp

import (
	"io"
	"log"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

var (
	quiet = log.New(io.Discard, "", 0)
	exact = []sampler.Option{sampler.Rate(1)}
)

type dumperFunc func(*stackcollect.Profile) error

func (f dumperFunc) Dump(p *stackcollect.Profile) error { return f(p) }

// inbox is a destination that can be down.
type inbox struct {
	mu       sync.Mutex
	failure  error
	profiles []*stackcollect.Profile
}

func (in *inbox) Dump(p *stackcollect.Profile) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.failure == nil {
		in.profiles = append(in.profiles, p)
	}
	return in.failure
}

func (in *inbox) failWith(err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.failure = err
}

func (in *inbox) received() []*stackcollect.Profile {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.profiles
}

const blockSize = 1024

type block [blockSize]byte

//go:noinline
func makeBlocks(n int) []*block {
	blocks := make([]*block, n)
	for i := range blocks {
		blocks[i] = newBlock()
	}
	return blocks
}

//go:noinline
func newBlock() *block { return new(block) }

func blocksIn(p *stackcollect.Profile) stackcollect.Stats {
	return p.Filter(func(e *stackcollect.Entry) bool {
		return len(e.Stack) > 0 && strings.HasSuffix(e.Stack[0].Function, ".newBlock")
	}).Total
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got the error %v, want one with %q", err, words)
	}
}
