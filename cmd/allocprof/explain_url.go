package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/format/load"
	"github.com/allocprof/allocprof/internal/index"
)

// askServer takes the URL of allochttp.Handler, or that of a profile. It asks the
// handler for profiles and not for its explain page, so that filters apply.
func (q *inquiry) askServer(ctx context.Context, address string) (*explain.Evidence, error) {
	page, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("not a valid URL")
	}
	download := func(from *url.URL) (*index.Index, error) {
		file, err := load.Read(ctx, from.String(), load.Options{Binary: q.binary})
		if err != nil {
			return nil, err
		}
		return file.Heap, file.RequireHeap()
	}
	if strings.HasSuffix(page.Path, "/debug/pprof/") {
		page = page.JoinPath("heap")
	}
	page.Path = strings.TrimSuffix(page.Path, "explain")
	given, heapPage := page.Query(), page
	server := explain.Server{Heap: func() (*index.Index, error) { return download(heapPage) }}
	isHandler := page.Path == "" || strings.HasSuffix(page.Path, "/")
	if isHandler {
		heapPage = handlerPage(page, "heap", url.Values{"timeline": {"1"}, "gc": given["gc"]})
		server.Pauses = given.Has("pause")
	}
	if isHandler && q.holders {
		server.Holders = func(window time.Duration) (*index.Index, error) {
			query := url.Values{"pause": given["pause"]}
			if window > 0 {
				query.Set("seconds", strconv.FormatFloat(window.Seconds(), 'f', -1, 64))
			}
			x, err := download(handlerPage(page, "holders", query))
			if _, reason, refused := strings.Cut(fmt.Sprint(err), "400 Bad Request: "); refused {
				err = errors.New(reason)
			}
			return x, err
		}
	}
	e, err := server.Ask(ctx, q.watch)
	if err != nil {
		return nil, err
	}
	if e.Heap.HasHolders() {
		return explain.Of(e.Heap), nil
	}
	e.ForRivals = "Add -seconds 60, which compares two graphs."
	switch {
	case e.Heap.Timeline == nil:
		e.ForGrowth = "Add -seconds 60 to watch it, and ?gc=1 to the URL unless it runs a GC every few seconds."
	case q.watch > 0 && !given.Has("gc"):
		e.ForGrowth = "Add ?gc=1 to the URL, which forces a GC for each look."
	default:
		e.ForGrowth = "Ask again later, or for more -seconds."
	}
	return e, nil
}

func handlerPage(handler *url.URL, name string, query url.Values) *url.URL {
	page := handler.JoinPath(name)
	query.Set("format", "json")
	page.RawQuery = query.Encode()
	return page
}
