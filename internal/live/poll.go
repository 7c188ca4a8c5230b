package live

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/allocprof/allocprof/internal/index"
)

// Window is a profile that grows.
type Window struct {
	// Inspect lends use everything so far, from the same builder each time.
	Inspect func(use func(*index.Index)) error
	// Running reports whether more may come. Nil means always.
	Running func() bool
}

type poller struct {
	window  Window
	info    Info
	tracker Tracker
	due     time.Time
	over    bool
}

// Poll returns a source that reads window once each interval. Rows start from
// now, unless the window has ended: then there is one row, of all of it.
func Poll(window Window, by index.Key, interval time.Duration) (Source, error) {
	if err := errors.Join(CheckKey(by), CheckInterval(interval)); err != nil {
		return nil, err
	}
	p := &poller{window: window, due: time.Now()}
	ended := p.ended()
	err := window.Inspect(func(first *index.Index) {
		p.info = Info{Engine: first.Engine, Rate: first.Rate, By: by, Interval: interval, Ended: ended}
		if !ended {
			p.tracker.Skip(first)
		}
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (p *poller) Info() Info { return p.info }

func (p *poller) ended() bool { return p.window.Running != nil && !p.window.Running() }

func (p *poller) Next(ctx context.Context) (Row, error) {
	if p.over {
		return Row{}, io.EOF
	}
	if !p.info.Ended {
		if err := p.wait(ctx); err != nil {
			return Row{}, err
		}
	}
	// Asking first means that the last snapshot misses nothing.
	p.over = p.ended()
	now := time.Now()
	var interval *index.Index
	if err := p.window.Inspect(func(window *index.Index) {
		if interval = p.tracker.Allocations(window); p.over && !window.Start.IsZero() {
			now = window.Start.Add(window.Duration)
		}
	}); err != nil {
		return Row{}, err
	}
	row := Row{
		Time:   now,
		Total:  Amount{interval.Total.Allocs + interval.UnplacedObjects, interval.Total.AllocBytes},
		Groups: map[string]Amount{},
	}
	groups, _ := interval.Group(p.info.By, index.Ranking{})
	for _, g := range groups {
		if amount := (Amount{g.Flat.Allocs, g.Flat.AllocBytes}); amount != (Amount{}) {
			row.Groups[g.Name] = amount
		}
	}
	return row, nil
}

// wait keeps to the beat, skipping the beats that a slow reader let pass.
func (p *poller) wait(ctx context.Context) error {
	missed := max(time.Since(p.due), 0) / p.info.Interval
	p.due = p.due.Add((missed + 1) * p.info.Interval)
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(p.due)):
		return nil
	}
}
