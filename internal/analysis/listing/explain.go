package listing

import (
	"context"
	"slices"

	"github.com/allocprof/allocprof/internal/analysis/reasons"
	"github.com/allocprof/allocprof/internal/analysis/source"
	"github.com/allocprof/allocprof/internal/index"
)

// explain gives each function its reasons, less those that would save under
// 1/200 of what is shown with them.
func (l *Listing) explain(ctx context.Context, finder *source.Finder, wanted *Options) {
	var listed index.Stats
	var compiled []*index.Entry
	anyOnHeap, anyKnown := false, false
	for _, f := range l.Functions {
		listed.Add(f.Flat.Stats)
		for _, c := range f.charges() {
			anyOnHeap, anyKnown = anyOnHeap || !c.OffHeap, anyKnown || c.Request.Op != ""
			if wanted.Escapes && f.Source.Lines != nil && l.mayEscape(c) {
				compiled = append(compiled, c.Entry)
			}
		}
	}
	if anyOnHeap && !anyKnown {
		l.Notes = append(l.Notes, "The profile does not say how these lines allocate, so there are no reasons. A recording, a session and 'allochook test -allocprofile' do.")
	}
	opts := reasons.Options{Operations: l.operations}
	if len(compiled) > 0 {
		escapes, err := finder.Escapes(ctx, l.x, compiled)
		if err != nil {
			l.Notes = append(l.Notes, "The compiler's reasons for escapes are missing: "+err.Error()+". -escapes=false does without them.")
		}
		opts.Escapes = func(c reasons.Charge) []reasons.Escape {
			if !l.mayEscape(c) {
				return nil
			}
			return escapes.Of(c)
		}
	}
	analysis := reasons.New(l.x, opts)
	for _, f := range l.Functions {
		if wanted.ForReport {
			listed = f.Flat.Stats
		}
		all := analysis.Of(f.charges())
		f.Reasons = slices.DeleteFunc(all, func(r reasons.Reason) bool {
			const least = 1.0 / 200
			saves := r.Fixes[0].Saves
			return float64(saves.Bytes) < least*float64(listed.AllocBytes) && float64(saves.Objects) < least*float64(listed.Allocs)
		})
		l.smallReasons += len(all) - len(f.Reasons)
	}
}

func (f *Function) charges() (all []reasons.Charge) {
	for _, number := range f.lineNumbers() {
		all = append(all, f.Lines[number].charged...)
	}
	return all
}

// mayEscape reports whether the line's own machine code made an object that could
// have been on the stack.
func (l *Listing) mayEscape(c reasons.Charge) bool {
	isCall := func(frame uint32) bool { return !l.x.Frames[frame].Inlined }
	r := &c.Request
	return (r.Op == index.OpNew || r.Op == index.OpBox || r.Op == index.OpMake && r.Count > 0) && !slices.ContainsFunc(c.Stack[:c.Depth], isCall)
}
