package sampler_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

type watchedOrder [48]byte

var lastWatchedOrder *watchedOrder

type watchWriter func(text string) error

func (w watchWriter) Write(data []byte) (int, error) { return len(data), w(string(data)) }

func TestWatchCountsEachAllocationOnce(t *testing.T) {
	var writes []string
	// The writer's goroutine is the profiler's, so another does the work.
	work, done := make(chan int), make(chan bool)
	defer close(work)
	go func() {
		for n := range work {
			sampler.Scope("orders", func() {
				for range n {
					lastWatchedOrder = new(watchedOrder)
				}
			})
			runtime.GC()
			done <- true
		}
	}()
	w := watchWriter(func(text string) error {
		writes = append(writes, text)
		work <- 100 * (len(writes) % 3)
		<-done
		return nil
	})
	config := sampler.WatchConfig{Interval: 10 * time.Millisecond, Count: 3, By: stackcollect.ByTag, Only: []string{"orders"}, Bytes: true}
	if err := sampler.Watch(t.Context(), w, config, sampler.Rate(1), sampler.OnlyScoped()); err != nil {
		t.Fatal(err)
	}
	table := strings.Join(writes, "")
	var rows []string
	for line := range strings.Lines(table) {
		if fields := strings.Fields(line); fields[0] != "#" {
			rows = append(rows, strings.Join(fields[1:], " "))
		}
	}
	if got := strings.Join(rows, "; "); got != "orders OTHER TOTAL; 4800 0 4800; 9600 0 9600; 0 0 0" {
		t.Errorf("got:\n%s", table)
	}
	if strings.Contains(table, "lag to the last collection") == sampler.Hooked() {
		t.Errorf("only the plain build should say that it lags:\n%s", table)
	}
}

func TestWatchEnds(t *testing.T) {
	rate := runtime.MemProfileRate
	ctx, cancel := context.WithCancel(t.Context())
	if err := sampler.Watch(ctx, watchWriter(func(string) error { cancel(); return nil }), sampler.WatchConfig{Interval: time.Hour}); err != nil {
		t.Errorf("when cancelled: %v", err)
	}
	if err := sampler.Watch(t.Context(), watchWriter(func(string) error { return io.ErrClosedPipe }), sampler.WatchConfig{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("when the writer fails: %v", err)
	}
	if runtime.MemProfileRate != rate {
		t.Error("a session was left open")
	}
}

func TestWatchMisuse(t *testing.T) {
	expectError(t, sampler.Watch(t.Context(), nil, sampler.WatchConfig{}), "writer is nil")
	for words, config := range map[string]sampler.WatchConfig{
		"interval 1ns":    {Interval: 1},
		"cannot watch by": {By: stackcollect.ByStack},
		"Count -1":        {Count: -1},
		"101 columns":     {Columns: 101},
		"named twice":     {Only: []string{"a", "a"}},
	} {
		expectError(t, sampler.Watch(t.Context(), io.Discard, config), words)
	}
}

func ExampleWatch() {
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- sampler.Watch(ctx, os.Stderr, sampler.WatchConfig{Bytes: true}) }()

	// The program runs here, and a line appears each second.

	stop()
	if err := <-done; err != nil {
		log.Fatal(err)
	}
	fmt.Println("stopped")
	// Output: stopped
}
