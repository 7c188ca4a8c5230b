package allochttp

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/plain"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/session"
)

// serveHeap needs no window: the runtime has sampled since the process began.
func serveHeap(w http.ResponseWriter, r *http.Request) error {
	query, config := readParams(r, "format", "depth", "top", "gc"), session.DefaultConfig()
	chosen, top := query.format(), query.number("top", 0, engine.MaxStacks)
	config.Depth, config.NoGC = cmp.Or(query.number("depth", 1, engine.MaxDepth), engine.MaxDepth), !query.flag("gc", false)
	if query.err != nil {
		return query.err
	}
	if err := takeWindow(w); err != nil {
		return err
	}
	defer func() { <-openWindows }()
	x, err := session.WholeHeap(config)
	if errors.Is(err, plain.ErrNoProfile) {
		return statusError{http.StatusConflict, err}
	} else if err != nil {
		return err
	}
	if x.Len() == 0 {
		x.Note(index.NothingSampled + ". The runtime publishes samples after a collection: add gc=1 to force one.")
	}
	if top > 0 {
		x = x.Top(top, index.InuseSpace)
	}
	return chosen.send(w, x, nil)
}
