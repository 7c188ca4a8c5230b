package allochttp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/plain"
	"github.com/allocprof/allocprof/internal/heapgraph/recorded"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
	"github.com/allocprof/allocprof/internal/session"
)

// serveHeap needs no window: the runtime has sampled since the process began.
func serveHeap(w http.ResponseWriter, r *http.Request) error {
	query := readParams(r, "format", "depth", "top", "gc", "timeline")
	chosen, top := query.format(), query.number("top", 0, engine.MaxStacks)
	config, read := wholeHeapConfig(query.flag("gc", false)), wholeHeap
	config.Depth = cmp.Or(query.number("depth", 1, engine.MaxDepth), config.Depth)
	if query.flag("timeline", false) {
		read = heapWithTimeline
	}
	if query.err != nil {
		return query.err
	}
	if err := takeWindow(w); err != nil {
		return err
	}
	defer func() { <-openWindows }()
	x, err := read(config)
	if err != nil {
		return err
	}
	if top > 0 {
		x = x.Top(top, index.InuseSpace)
	}
	return chosen.send(w, x, nil)
}

func wholeHeapConfig(forceGC bool) engine.Config {
	config := session.DefaultConfig()
	config.Depth, config.NoGC = engine.MaxDepth, !forceGC
	return config
}

func wholeHeap(config engine.Config) (*index.Index, error) {
	x, err := session.WholeHeap(config)
	if errors.Is(err, plain.ErrNoProfile) {
		return nil, statusError{http.StatusConflict, err}
	} else if err == nil && x.Len() == 0 {
		x.Note(index.NothingSampled + ". The runtime publishes samples after a collection: add gc=1 to force one.")
	}
	return x, err
}

// readingRecording keeps requests from each having a copy of the table at once.
var readingRecording sync.Mutex

// heapWithTimeline prefers a profile that has the past: the process's recording,
// or the session of an Exporter with sampler.Timeline.
func heapWithTimeline(config engine.Config) (*index.Index, error) {
	if path := recorded.Own(); path != "" {
		readingRecording.Lock()
		defer readingRecording.Unlock()
		if e, _, err := recorded.Evidence(context.Background(), path, "", false); err == nil && e.Heap.Timeline != nil {
			return explain.WithStacks(e.Heap, session.AllGoroutines(config)), nil
		}
	}
	if window := exportWindow.Load(); window != nil {
		var x *index.Index
		keep := boundary.Writer(func(whole *index.Index) error { x = whole; return nil })
		if err := window.Dump(keep, 0); err == nil && x.Timeline != nil {
			return x, nil
		}
	}
	return wholeHeap(config)
}
