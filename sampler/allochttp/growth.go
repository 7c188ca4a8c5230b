package allochttp

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"runtime/metrics"
	"time"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/account/memlimit"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/sampler/internal/held"
)

const (
	defaultCoolDown = 5 * time.Minute
	growthPoll      = 250 * time.Millisecond
	growthQueue     = 4
)

// GrowthConfig says when [DumpOnGrowth] writes a profile. It needs Bytes or
// ShareOfLimit; with both, the lower counts.
type GrowthConfig struct {
	// Gauge is the figure to watch, LiveHeap by default.
	Gauge Gauge
	// Bytes is a size of that figure.
	Bytes int64
	// ShareOfLimit, above 0 and up to 1, is a share of GOMEMLIMIT or of the
	// cgroup's memory limit, whichever is lower at the time.
	ShareOfLimit float64
	// CoolDown is the least time between dumps, 5 minutes by default.
	CoolDown time.Duration
	// Holders sends a second profile after each dump: the whole live heap by what
	// holds it, as from holders.Find. On the plain build that STOPS THE PROGRAM for
	// some seconds for each GiB, and can, rarely, abort it. The analysis takes about
	// 40 bytes for each object, so leave room for it below the limit.
	Holders bool

	// ForceGC, Options and ErrorLog are as in [ExportConfig].
	ForceGC  bool
	Options  []sampler.Option
	ErrorLog *log.Logger
}

// DumpOnGrowth records from now until Stop, and sends the whole window to a
// destination when the live heap, or another [Gauge], is past a threshold, and
// again after each cool-down while it stays there.
//
// On the plain build without ForceGC, a profile lags a collection behind the
// one that set it off. It is sent at once, since the process may not last, and
// a second one follows after the next collection.
func DumpOnGrowth(to dump.Dumper, config GrowthConfig) (*Exporter, error) {
	g := &growth{config: config, lags: !session.Engine().OwnSampler && !config.ForceGC}
	if config.ShareOfLimit > 0 {
		g.limit = memlimit.Find().Lowest
	}
	if err := g.check(); err != nil {
		return nil, fmt.Errorf("allocprof: %w", err)
	}
	e, err := newExporter(to, ExportConfig{Queue: growthQueue, ForceGC: config.ForceGC, Options: config.Options, ErrorLog: config.ErrorLog}, defaultInterval)
	if err != nil {
		return nil, err
	}
	go e.run(growthPoll, func(bool) {
		followUp := g.cause != ""
		reason := g.due(time.Now(), config.Gauge.read())
		if reason == "" {
			return
		}
		err := e.session.Dump(boundary.Writer(func(x *index.Index) error {
			x.Note(reason)
			e.sender.enqueue(x)
			return nil
		}), 0)
		if err == nil && config.Holders && !followUp {
			var x *index.Index
			if x, err = held.Find(e.session); err == nil {
				x.Note(reason)
				e.sender.enqueue(x)
			}
		}
		if err != nil {
			e.sender.unreadable(err)
		}
	})
	return e, nil
}

// heapState is a gauge's figure, and how many collections there had been.
type heapState struct {
	size        int64
	collections uint64
}

func readHeap() heapState {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(samples)
	return heapState{int64(samples[0].Value.Uint64()), samples[1].Value.Uint64()}
}

// growth decides when to dump.
type growth struct {
	config GrowthConfig
	limit  func() (bytes int64, kind string) // nil without ShareOfLimit
	lags   bool

	quietUntil time.Time
	cause      string // of a dump that awaits its follow-up
	causedAt   uint64
}

func (g *growth) check() error {
	switch c := g.config; {
	case c.Gauge < 0 || int(c.Gauge) >= len(gaugeNames):
		return fmt.Errorf("the Gauge is %d: want LiveHeap, RSS or CgroupUsage", c.Gauge)
	case c.Gauge != LiveHeap && c.Gauge.read().size == 0:
		return fmt.Errorf("%s cannot be read on this system: watch LiveHeap", gaugeNames[c.Gauge])
	case c.Bytes < 0:
		return fmt.Errorf("the threshold Bytes is negative: %d", c.Bytes)
	case !(0 <= c.ShareOfLimit && c.ShareOfLimit <= 1):
		return fmt.Errorf("ShareOfLimit is %v: want a share between 0 and 1, such as 0.8", c.ShareOfLimit)
	case c.CoolDown < 0:
		return fmt.Errorf("CoolDown is negative: %v", c.CoolDown)
	case c.Bytes == 0 && c.ShareOfLimit == 0:
		return errors.New("there is no threshold: set Bytes or ShareOfLimit")
	}
	if bytes, _ := g.threshold(); bytes == 0 {
		return errors.New("ShareOfLimit needs GOMEMLIMIT or a cgroup memory limit, and there is neither: set Bytes too")
	}
	return nil
}

// threshold returns 0 if there is none at present.
func (g *growth) threshold() (bytes int64, name string) {
	bytes, name = g.config.Bytes, display.Bytes(g.config.Bytes)
	if g.limit == nil {
		return bytes, name
	}
	limit, kind := g.limit()
	if share := max(int64(g.config.ShareOfLimit*float64(limit)), 1); limit > 0 && (bytes == 0 || share < bytes) {
		return share, fmt.Sprintf("%.3g%% of %s (%s)", 100*g.config.ShareOfLimit, kind, display.Bytes(limit))
	}
	return bytes, name
}

// due returns why a dump is due, or "" if none is.
func (g *growth) due(now time.Time, heap heapState) (reason string) {
	if g.cause != "" && heap.collections > g.causedAt {
		reason, g.cause = "Dumped again, a collection after "+g.cause+".", ""
		return reason
	}
	if now.Before(g.quietUntil) {
		return ""
	}
	threshold, name := g.threshold()
	if threshold == 0 || heap.size < threshold {
		return ""
	}
	g.quietUntil = now.Add(cmp.Or(g.config.CoolDown, defaultCoolDown))
	cause := fmt.Sprintf("%s reached %s, past %s", gaugeNames[g.config.Gauge], display.Bytes(heap.size), name)
	if !g.lags {
		return "Dumped because " + cause + "."
	}
	g.cause, g.causedAt = cause, heap.collections
	return "Dumped because " + cause + ". The latest growth shows only in the next dump, a collection later."
}
