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

var errNeedsPause = errors.New("this is a plain build, which must stop the program for some seconds for each GiB of heap to find holders, " +
	"and Go's heap dump can, rarely, abort it: add pause=1 to allow that, or build with allochook, which reads the heap while the program runs")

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
	select {
	case findingHolders <- struct{}{}:
		defer func() { <-findingHolders }()
	default:
		w.Header().Set("Retry-After", "5")
		return statusError{http.StatusTooManyRequests, errors.New("another request is finding holders")}
	}
	answer := func(x *index.Index, err error) error {
		switch {
		case err != nil:
			return err
		case query.values.Get("format") == "text":
			chosen.dumper = dump.Table
			return chosen.send(w, x, []dump.Option{dump.GroupBy(stackcollect.ByHolder), dump.Limit(cmp.Or(top, 20))})
		case top > 0:
			x = x.Top(top, index.InuseSpace)
		}
		return chosen.send(w, x, nil)
	}
	if window == 0 {
		_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
		return answer(holdersNow())
	}
	return h.record(w, r, opts, func(ctx context.Context, session *sampler.Session) error {
		select {
		case <-time.After(window):
			return answer(held.Find(session))
		case <-ctx.Done():
			return statusError{http.StatusServiceUnavailable, errors.New("the request or the server ended before the window")}
		}
	})
}

func holdersNow() (*index.Index, error) {
	window := exportWindow.Load()
	x, err := held.Find(window)
	if errors.Is(err, sampler.ErrStopped) {
		window = nil
		x, err = held.Find(nil)
	}
	if err == nil && window == nil && !self.Pauses() {
		x.Note("Add seconds=N to learn where the objects of the next N seconds are allocated. With an Export running, its samples are used.")
	}
	return x, err
}
