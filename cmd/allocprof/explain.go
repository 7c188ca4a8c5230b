package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/analysis/growth"
	"github.com/allocprof/allocprof/internal/format/load"
	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/recorded"
	"github.com/allocprof/allocprof/internal/hooks/recording"
	"github.com/allocprof/allocprof/internal/index"
)

var explainCommand = command{
	name:     "explain",
	summary:  "say on one screen what is large or growing, what holds it, and which line made it",
	synopsis: "[-n N] [-seconds N] [-o REPORT.html] RECORDING|URL|DIR|FILE...",
	details: `RECORDING is the file of ALLOCPROF_RECORD. A program that still runs is asked for
its heap graph, and is not stopped; of one that has ended, the last graph is read.
URL is where allochttp.Handler is mounted, with its last slash, or the address of
any heap profile, such as Go's own /debug/pprof/heap. DIR, or several files, are
snapshots of one process. FILE is any profile, heap graph or heap dump.
Where something cannot be known from the input, the last lines say what would tell.`,
	example: `allocprof explain server.rec
allocprof explain -o report.html http://localhost:6060/debug/alloc/
allocprof explain -seconds 60 'http://localhost:6060/debug/pprof/heap?gc=1'
allocprof explain ./profiles`,
	setup: setupExplain,
}

// inquiry is how explain gathers its evidence.
type inquiry struct {
	binary  string
	holders bool
	watch   time.Duration
	std     streams
}

func setupExplain(flags *flag.FlagSet) action {
	var q inquiry
	var filters filterFlags
	suspects := explain.DefaultSuspects
	flags.Func("n", "show `N` suspects; 0 shows all (default: up to 5, on one screen)", func(text string) (err error) {
		if suspects, err = strconv.Atoi(text); err != nil || suspects < 0 {
			return errors.New("want a number that is not negative")
		}
		return nil
	})
	flags.StringVar(&q.binary, "binary", "", "take names from the program at `PATH` (default: where the input says that it was)")
	flags.BoolVar(&q.holders, "holders", true, "ask a running program for its heap graph")
	seconds := flags.Float64("seconds", 0, "watch a URL for `N` seconds, to tell what grows in a program that keeps no timeline")
	output := flags.String("o", "", "also write the findings, with the views that they link to, to `REPORT.html`")
	filters.declare(flags)
	return func(ctx context.Context, std streams, args []string) error {
		q.std = std
		if len(args) == 0 && isRedirected(std.in) {
			args = []string{"-"}
		}
		switch {
		case len(args) == 0:
			return usagef("no input: give a recording, a URL, a directory or a file")
		case *seconds != 0 && !(growth.LeastDuration.Seconds() < *seconds && *seconds <= time.Hour.Seconds()):
			return usagef("-seconds must be above %v, and at most 3600", growth.LeastDuration.Seconds())
		case *seconds != 0 && (len(args) > 1 || !load.IsURL(args[0])):
			return usagef("-seconds is for one URL: a recording or a directory has its own timeline")
		case *output != "" && !strings.EqualFold(filepath.Ext(*output), ".html"):
			return usagef("-o needs a name that ends in .html")
		}
		if err := refuseToReplace(*output, args...); err != nil {
			return err
		}
		q.watch = time.Duration(*seconds * float64(time.Second))
		e, done, err := q.gather(ctx, args)
		if err != nil {
			return err
		}
		defer done()
		if err := cmp.Or(ctx.Err(), filterEvidence(e, &filters)); err != nil {
			return err
		}
		if !q.holders {
			e.ForHolders = "Leave out -holders=false."
		}
		findings := explain.Find(e, suspects)
		if _, err := io.WriteString(std.out, findings.Text()); err != nil || *output == "" {
			return err
		}
		return writeOutput(ctx, std, *output, func(w io.Writer) error {
			return dump.HTML(w).(explain.Writer).WriteExplained(e.Joined(), findings)
		})
	}
}

// gather returns the evidence, and what to call once that has been explained.
func (q *inquiry) gather(ctx context.Context, names []string) (e *explain.Evidence, done func(), err error) {
	switch head := headOf(names[0]); {
	case len(names) == 1 && recording.Matches(head):
		return recorded.Evidence(ctx, names[0], q.binary, q.holders)
	case len(names) == 1 && load.IsURL(names[0]):
		e, err = q.askServer(ctx, names[0])
	default:
		e, err = q.readFiles(ctx, names)
	}
	return e, func() {}, err
}

// readFiles explains the process that was seen last, with the last two of its
// profiles of holders.
func (q *inquiry) readFiles(ctx context.Context, names []string) (*explain.Evidence, error) {
	e := new(explain.Evidence)
	var heaps, held []*index.Index
	stacks := map[*index.Index]*index.Index{}
	for _, name := range names {
		if heapgraph.Matches(headOf(name)) {
			result, err := analyzeGraph(name, q.binary)
			if err != nil {
				return nil, err
			}
			held, stacks[result.Index] = append(held, result.Index), result.Stacks
			continue
		}
		files, _, err := load.ReadAll(ctx, name, load.Options{Binary: q.binary, Stdin: q.std.in})
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			switch err := file.RequireHeap(); {
			case err != nil:
				return nil, err
			case file.Heap.IsDiff:
				return nil, fmt.Errorf("%s: this is a difference of two profiles: give the profiles themselves", file.Name)
			case file.Heap.HasHolders():
				held = append(held, file.Heap)
			default:
				heaps = append(heaps, file.Heap)
			}
		}
	}
	if runs := index.Runs(heaps...); len(runs) > 0 {
		e.Heap = runs[0]
		if len(runs) > 1 {
			e.Heap.Note(fmt.Sprintf("The inputs are of %d processes or windows, and this is the last. For another, give its files alone.", len(runs)))
			// The graph of an earlier process has other objects.
			ended := runs[1].Start.Add(runs[1].Duration)
			held = slices.DeleteFunc(held, func(x *index.Index) bool {
				return x.Start.Before(e.Heap.Start) && x.Start.Before(ended.Add(time.Minute))
			})
		}
	}
	slices.SortStableFunc(held, func(a, b *index.Index) int { return b.Start.Compare(a.Start) })
	if len(held) > 0 {
		e.Held, e.Stacks = held[0], stacks[held[0]]
		e.HeldIsOlder = e.Heap != nil && e.Held.Start.Before(e.Heap.Start.Add(e.Heap.Duration))
	}
	if len(held) > 1 {
		e.Earlier = func() *index.Index { return held[1] }
	}
	return e, nil
}

// filterEvidence fails only if nothing matches anywhere: a holder's name is in no stack.
func filterEvidence(e *explain.Evidence, filters *filterFlags) (err error) {
	f := &filters.filter
	e.Filtered = f.Focus != nil || f.Type != nil || f.Tag != nil
	for _, x := range []**index.Index{&e.Stacks, &e.Held, &e.Heap} {
		if *x != nil {
			var failure error
			*x, failure = filters.apply(*x)
			err = cmp.Or(failure, err)
		}
	}
	if e.Heap != nil || e.Held != nil {
		return nil
	}
	return err
}
