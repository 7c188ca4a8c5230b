package allochttp

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/heapgraph/self"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
)

func (h *handler) serveExplain(w http.ResponseWriter, r *http.Request) error {
	query := readParams(r, "format", "seconds", "gc", "pause")
	watch, forceGC, pause := query.seconds(0), query.flag("gc", false), query.flag("pause", false)
	name := parse(query, "format", "text", "text or html", func(name string) (string, bool) { return name, name == "text" || name == "html" })
	if query.err != nil {
		return query.err
	}
	return h.wait(w, r, func(ctx context.Context) error {
		server := explain.Server{
			Pauses: self.Pauses(),
			Heap:   func() (*index.Index, error) { return heapWithTimeline(wholeHeapConfig(forceGC)) },
			Holders: func(window time.Duration) (*index.Index, error) {
				defer hooked.Unmute(hooked.Mute())
				if self.Pauses() && !pause {
					return nil, errNeedsPause
				}
				return findHolders(ctx, window, serverOptions(false))
			},
		}
		e, err := server.Ask(ctx, watch)
		if ctx.Err() != nil {
			return errEndedEarly
		} else if err != nil {
			return err
		}
		e.ForRivals = "Add seconds=60, which compares two graphs."
		if e.ForGrowth = "Add seconds=60&gc=1, or run the program with ALLOCPROF_RECORD."; watch > 0 && forceGC || e.Heap.Timeline != nil && watch == 0 {
			e.ForGrowth = "Ask again later, or for more seconds."
		}
		findings, page := explain.Find(e, explain.DefaultSuspects), formats[name]
		page.dumper = func(w io.Writer, _ ...dump.Option) dump.Dumper {
			return boundary.Writer(func(*index.Index) error {
				if name == "html" {
					return dump.HTML(w).(explain.Writer).WriteExplained(e.Joined(), findings)
				}
				_, err := io.WriteString(w, findings.Text())
				return err
			})
		}
		return page.send(w, e.Heap, nil)
	})
}
