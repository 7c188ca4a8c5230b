package allochttp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/heapgraph/recorded"
	"github.com/allocprof/allocprof/internal/heapgraph/self"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/sampler/internal/held"
	"github.com/allocprof/allocprof/stackcollect"
)

// findingHolders has a token while a request is at it. A second one would wait,
// and then take as much memory again.
var findingHolders = make(chan struct{}, 1)

// exportWindow is the session of the first Exporter that still runs. Its samples
// say where what is held was allocated.
var exportWindow atomic.Pointer[sampler.Session]

var (
	errNeedsPause = errors.New("this is a plain build, which must stop the program for some seconds for each GiB of heap to find holders, " +
		"and Go's heap dump can, rarely, abort it: add pause=1 to the URL to allow that, or build with allochook")
	errFindingHolders = statusError{http.StatusTooManyRequests, errors.New("another request is finding holders")}
	errEndedEarly     = statusError{http.StatusServiceUnavailable, errors.New("the request or the server ended before the window")}
)

func (h *handler) serveHolders(w http.ResponseWriter, r *http.Request) error {
	query := readParams(r, "format", "top", "pause", "seconds", "rate", "depth")
	chosen, window := query.format(), query.seconds(0)
	top, pause, opts := query.number("top", 0, engine.MaxStacks), query.flag("pause", false), query.options()
	if window == 0 && query.values.Get("rate")+query.values.Get("depth") != "" {
		query.check(errors.New("rate and depth are for the samples of a window: add seconds"))
	}
	if self.Pauses() && !pause {
		query.check(errNeedsPause)
	}
	if query.err != nil {
		return query.err
	}
	return h.wait(w, r, func(ctx context.Context) error {
		x, err := findHolders(ctx, window, opts)
		switch {
		case err != nil:
			if errors.Is(err, errFindingHolders) {
				w.Header().Set("Retry-After", "5")
			}
			return err
		case query.values.Get("format") == "text":
			chosen.dumper = dump.Table
			return chosen.send(w, x, []dump.Option{dump.GroupBy(stackcollect.ByHolder), dump.Limit(cmp.Or(top, 20))})
		case top > 0:
			x = x.Top(top, index.InuseSpace)
		}
		return chosen.send(w, x, nil)
	})
}

// findHolders first samples for the time of window, if that is not 0.
func findHolders(ctx context.Context, window time.Duration, opts []sampler.Option) (*index.Index, error) {
	select {
	case findingHolders <- struct{}{}:
		defer func() { <-findingHolders }()
	default:
		return nil, errFindingHolders
	}
	if window == 0 {
		return holdersNow(ctx)
	}
	session, err := startWindow(opts)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	select {
	case <-time.After(window):
		return held.Find(session)
	case <-ctx.Done():
		return nil, errEndedEarly
	}
}

// holdersNow takes its samples from the recording, which has covered the whole
// run, or else from an Exporter.
func holdersNow(ctx context.Context) (*index.Index, error) {
	if path := recorded.Own(); path != "" {
		// A full disk there need not stop a graph that goes to a temporary file.
		if result, err := recorded.OwnHolders(ctx, path); err == nil {
			return result.Index, nil
		}
	}
	window := exportWindow.Load()
	x, err := held.Find(window)
	if errors.Is(err, sampler.ErrStopped) {
		window = nil
		x, err = held.Find(nil)
	}
	if err == nil && window == nil && !self.Pauses() {
		x.Note("Add seconds=N to learn where the objects of the next N seconds are allocated. With a recording or an Export, its samples are used.")
	}
	return x, err
}
