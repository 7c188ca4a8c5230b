// Package allochttp profiles long-running services: [Handler] serves profiles
// on request, [Export] sends one every interval, and [DumpOnGrowth] writes one
// when the heap or the process grows too large.
//
// The defaults suit production. No collection is forced, and
// runtime.MemProfileRate is left as it is. Stacks keep 128 frames.
package allochttp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/sampler"
)

const (
	maxWindows = 8
	// writeTimeout keeps a client that stops reading from holding a window.
	writeTimeout = time.Minute
	// A request's body means nothing here, and one this long or slow is refused.
	maxBodyBytes = 64 << 10
	bodyTimeout  = time.Minute
)

// openWindows has a token for each request that is recording. It is shared by
// all handlers, since the cost is the process's.
var openWindows = make(chan struct{}, maxWindows)

// Handler returns a handler that works under any prefix, and registers nothing
// by itself. It has no authentication, so it belongs on a private port.
//
//	PREFIX/          an index page
//	PREFIX/explain   what is large or growing, what holds it, and which line made
//	                 it: format=text, seconds=0, gc=0, n=
//	PREFIX/profile   a window: seconds=30, format=pprof, rate=, depth=128,
//	                 top=, gc=0, and for scrapers delta=0, types=1
//	PREFIX/holders   what holds the live heap: format=pprof, top=, seconds=0
//	PREFIX/heap      the heap since the process began, at once: format=pprof,
//	                 depth=128, top=, gc=0, timeline=0
//	PREFIX/live      the stream of "allocprof watch": interval=1s, by=type, rate=
//	PREFIX/metrics   for Prometheus: the process's parts, and the verdict on its
//	                 largest holders, from an analysis in the background: holders=1
//
// A bad parameter gets status 400, a rate that cannot be had now 409, and a
// ninth window at once 429. Holders that do not fit under the process's memory
// limits get 507. A window or an analysis ends when its client goes away, and a
// window is cut short when its server shuts down.
func Handler() http.Handler {
	return &handler{shutdowns: map[weak.Pointer[http.Server]]context.Context{}}
}

type handler struct {
	mu        sync.Mutex
	shutdowns map[weak.Pointer[http.Server]]context.Context
}

// statusError is a refusal, with the reason that the client is told.
type statusError struct {
	status int
	error
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer hooked.Unmute(hooked.Mute())
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w = withProgress(w, r)
	err := h.route(w, r)
	if err == nil {
		return
	}
	status := http.StatusInternalServerError
	if refusal, ok := errors.AsType[statusError](err); ok {
		status = refusal.status
	}
	w.Header().Set("X-Go-Pprof", "1") // or go tool pprof does not show the reason
	http.Error(w, err.Error(), status)
}

func (h *handler) route(w http.ResponseWriter, r *http.Request) error {
	page := pageOf(r.URL)
	if r.Method != http.MethodGet && (r.Method != http.MethodHead || page != "") {
		w.Header().Set("Allow", http.MethodGet)
		return statusError{http.StatusMethodNotAllowed, errors.New("only GET is served")}
	}
	switch page {
	case "":
		if r.URL.Query().Has("seconds") {
			return statusError{http.StatusNotFound, errors.New("this is the index: for a window, add profile to the path")}
		}
		serveIndex(w, r)
		return nil
	case "explain":
		return h.serveExplain(w, r)
	case "profile":
		return h.serveProfile(w, r)
	case "heap":
		return h.serveHeap(w, r)
	case "holders":
		return h.serveHolders(w, r)
	case "live":
		return h.serveLive(w, r)
	case "metrics":
		return h.serveMetrics(w, r)
	}
	return statusError{http.StatusNotFound,
		fmt.Errorf("no such page: there are %s, and an index at the prefix, which ends in a slash", strings.Join(pages, ", "))}
}

var pages = []string{"explain", "profile", "heap", "holders", "live", "metrics"}

// pageOf overlooks a slash after a page's name if there are parameters. Without
// any, that may be the index under a prefix such as /profile/.
func pageOf(u *url.URL) string {
	if page := lastElement(strings.TrimSuffix(u.Path, "/")); u.RawQuery != "" && slices.Contains(pages, page) {
		return page
	}
	return lastElement(u.Path)
}

func lastElement(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// record is like wait, but also opens a session, which lasts until use returns.
func (h *handler) record(
	w http.ResponseWriter, r *http.Request, length time.Duration, opts []sampler.Option, use func(context.Context, *session.Session) error,
) error {
	if err := admit(w, r, length); err != nil {
		return err
	}
	defer func() { <-openWindows }()
	window, err := startWindow(opts)
	if err != nil {
		return err
	}
	defer window.Discard()
	return h.untilEnd(w, r, length, func(ctx context.Context) error { return use(ctx, window) })
}

func startWindow(opts []sampler.Option) (*session.Session, error) {
	window, err := sampler.Start(opts...)
	if errors.Is(err, sampler.ErrBusy) && session.Engine().OwnSampler { // the program's own sessions count too
		return nil, statusError{http.StatusTooManyRequests, err}
	} else if err != nil {
		return nil, statusError{http.StatusConflict, err}
	}
	return (*session.Session)(window), nil
}

// wait runs use for a slow request, which counts against maxWindows. length is how long
// use will watch the program before it works out its answer, and may be 0.
func (h *handler) wait(w http.ResponseWriter, r *http.Request, length time.Duration, use func(context.Context) error) error {
	if err := admit(w, r, length); err != nil {
		return err
	}
	defer func() { <-openWindows }()
	return h.untilEnd(w, r, length, use)
}

// admit drains the request's body, checks that length fits its time limit, and calls takeWindow.
func admit(w http.ResponseWriter, r *http.Request, length time.Duration) error {
	if err := discardBody(w, r); err != nil {
		return statusError{http.StatusBadRequest, fmt.Errorf("the request has a body, which is not needed and could not be read: %w", err)}
	}
	if err := liftTimeouts(w, r).check(length); err != nil {
		return err
	}
	return takeWindow(w)
}

// untilEnd calls use with a context that ends when the client goes away, the server
// shuts down, or the time for an answer is nearly over.
func (h *handler) untilEnd(w http.ResponseWriter, r *http.Request, length time.Duration, use func(context.Context) error) error {
	ctx, cancel := liftTimeouts(w, r).apply(r.Context())
	defer cancel()
	defer context.AfterFunc(h.shutdown(r), cancel)()
	if page, ok := w.(*progressPage); ok {
		page.begin(length)
		defer page.stop()
	}
	err := use(ctx)
	if err != nil && outOfTime(ctx) != nil {
		return outOfTime(ctx)
	}
	return err
}

// takeWindow puts a token in openWindows, for the caller to remove.
func takeWindow(w http.ResponseWriter) error {
	select {
	case openWindows <- struct{}{}:
		return nil
	default:
		w.Header().Set("Retry-After", "5")
		return statusError{http.StatusTooManyRequests, fmt.Errorf("%d windows are open already, which is the most", maxWindows)}
	}
}

// discardBody reads a request to its end. Only from then on does an HTTP/1 server
// watch the connection, and end the request's context when the client goes away.
func discardBody(w http.ResponseWriter, r *http.Request) error {
	if r.Body == nil || r.Body == http.NoBody {
		return nil
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout))
	_, err := io.Copy(io.Discard, http.MaxBytesReader(w, r.Body, maxBodyBytes))
	return err
}

// shutdown returns a context that ends when the request's server shuts down.
// Server.Shutdown waits for requests, and a live stream would never end.
func (h *handler) shutdown(r *http.Request) context.Context {
	server, ok := r.Context().Value(http.ServerContextKey).(*http.Server)
	if !ok {
		return context.Background()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	key := weak.Make(server) // a handler may outlive many servers
	if h.shutdowns[key] == nil {
		maps.DeleteFunc(h.shutdowns, func(old weak.Pointer[http.Server], _ context.Context) bool { return old.Value() == nil })
		ctx, cancel := context.WithCancel(context.Background())
		server.RegisterOnShutdown(cancel)
		h.shutdowns[key] = ctx
	}
	return h.shutdowns[key]
}

// promptWriter sends each write at once, or fails within writeTimeout.
type promptWriter struct{ http.ResponseWriter }

func (w promptWriter) Write(data []byte) (int, error) {
	control := http.NewResponseController(w.ResponseWriter)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	// HTTP/2 resets a stream at its deadline even when nothing is being written.
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	n, err := w.ResponseWriter.Write(data)
	if err == nil {
		err = control.Flush()
	}
	return n, err
}

// serverOptions puts the safe defaults before the user's options. A server's
// stacks are deep, and at its rate few enough to keep whole.
func serverOptions(forceGC bool, user ...sampler.Option) []sampler.Option {
	opts := []sampler.Option{sampler.KeepRate(), sampler.Depth(engine.MaxDepth)}
	if !forceGC {
		opts = append(opts, sampler.NoGC())
	}
	return append(opts, user...)
}
