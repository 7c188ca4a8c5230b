package allochttp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
	"github.com/allocprof/allocprof/sampler"
)

const (
	defaultWindow = 30 * time.Second
	maxWindow     = time.Hour
)

type format struct {
	dumper      func(io.Writer, ...dump.Option) dump.Dumper
	contentType string
	download    string // the name to save it under, if a browser cannot show it
}

var formats = map[string]format{
	"pprof":  {dump.Pprof, "application/octet-stream", "allocprof.pb.gz"},
	"text":   {dump.Text, "text/plain; charset=utf-8", ""},
	"html":   {dump.HTML, "text/html; charset=utf-8", ""},
	"json":   {dump.JSON, "application/json", ""},
	"folded": {dump.Folded, "text/plain; charset=utf-8", ""},
}

func (p *params) format() format {
	return parse(p, "format", formats["pprof"], "pprof, text, html, json or folded", func(name string) (format, bool) {
		f, known := formats[name]
		return f, known
	})
}

func (p *params) seconds(otherwise time.Duration) time.Duration {
	return parse(p, "seconds", otherwise, "a number above 0, up to 3600", func(text string) (time.Duration, bool) {
		seconds, err := strconv.ParseFloat(text, 64)
		return time.Duration(seconds * float64(time.Second)), err == nil && seconds > 0 && seconds <= maxWindow.Seconds()
	})
}

func (h *handler) serveProfile(w http.ResponseWriter, r *http.Request) error {
	query := readParams(r, "seconds", "format", "rate", "depth", "top", "gc", "delta", "types")
	window := query.seconds(defaultWindow)
	chosen := query.format()
	top, opts := query.number("top", 0, engine.MaxStacks), query.options()
	delta, types := query.flag("delta", false), query.flag("types", true)
	if name := query.values.Get("format"); (delta || !types) && name != "" && name != "pprof" {
		query.check(errors.New("delta and types are for scrapers, and need format=pprof"))
	}
	var dumpOpts []dump.Option
	if delta {
		dumpOpts = append(dumpOpts, dump.Delta())
	}
	if !types {
		dumpOpts = append(dumpOpts, dump.NoStackLabel())
	}
	if query.err != nil {
		return query.err
	}
	return h.record(w, r, opts, func(ctx context.Context, session *sampler.Session) error {
		var notes []string
		select {
		case <-time.After(window):
		case <-ctx.Done():
			if err := context.Cause(r.Context()); err != nil {
				return statusError{http.StatusServiceUnavailable, err}
			}
			notes = append(notes, "The window was cut short, since the server is shutting down.")
		}
		return session.StopWith(boundary.Writer(func(x *index.Index) error {
			if x.Len() == 0 {
				notes = append(notes, adviceForEmpty(x))
			}
			x.Notes = append(x.Notes, notes...)
			if !types {
				x = x.WithAttributes(withoutType)
			}
			return chosen.send(w, x, dumpOpts)
		}), top)
	})
}

// adviceForEmpty speaks of the URL's parameters, since its reader calls no function.
func adviceForEmpty(x *index.Index) string {
	advice := index.NothingSampled + ". Ask for more seconds while the program is busy"
	if x.Rate != 1 {
		advice += ", or add rate=1 to record everything"
	}
	if x.Engine == index.EnginePlain && x.AsOfLastGC {
		advice += ". The plain build sees allocations only after a collection: add gc=1 to force one"
	}
	return advice + "."
}

func withoutType(a index.Attributes) index.Attributes {
	a.Type = ""
	return a
}

// send encodes first, so that a failure can still have its status.
func (f format) send(w http.ResponseWriter, x *index.Index, opts []dump.Option) error {
	var body bytes.Buffer
	if err := boundary.Dump(f.dumper(&body, opts...), x); err != nil {
		return err
	}
	w.Header().Set("Content-Type", f.contentType)
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	if f.download != "" {
		w.Header().Set("Content-Disposition", `attachment; filename="`+f.download+`"`)
	}
	_, _ = promptWriter{w}.Write(body.Bytes()) // there is no one left to tell
	return nil
}
