package explain

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/growth"
	"github.com/allocprof/allocprof/internal/index"
)

const (
	labelHeldBy    = "held by"
	labelRival     = "or by"
	labelMadeAt    = "made at"
	labelWaitAt    = "waiting at"
	labelStartedAt = "started at"
	labelHint      = "hint"
	labelNext      = "next"
)

func (in *inquiry) describe(p *pile) Suspect {
	var s Suspect
	var what string
	switch {
	case p.part != "":
		what, s.Details = in.describePart(p.part)
		s.View.Process = true
	default:
		what, s.Details = whatIsIn(p), in.causesOf(p)
		if len(s.Details) > 0 {
			s.View = s.Details[0].View
		}
	}
	s.Headline = display.Bytes(p.bytes()) + " " + what
	if s.Growing = p.rate > 0; s.Growing {
		s.Headline += ", growing by " + growth.Rate(p.rate) + " since " + in.when(p.fastest)
		if len(p.grown) > 0 {
			s.View = View{Function: functionOf(madeAt("", p.grown)), Since: new(in.momentOf(p.fastest))}
		}
	}
	s.Headline = display.Safe(s.Headline)
	for i := range s.Details {
		s.Details[i].Text = display.Safe(s.Details[i].Text)
	}
	return s
}

func functionOf(details []Detail) string {
	if len(details) == 0 {
		return ""
	}
	return details[0].View.Function
}

func (in *inquiry) when(f *growth.Finding) string {
	moments := in.Heap.Timeline.Moments
	length, layout := moments[len(moments)-1].Elapsed, time.TimeOnly
	if length > 12*time.Hour {
		layout = time.DateTime
	}
	switch {
	case f.Since.Elapsed-moments[0].Elapsed <= length/20:
		return "the start"
	case f.Since.Time.IsZero():
		return growth.Duration(f.Since.Elapsed) + " into the run"
	}
	return f.Since.Time.UTC().Format(layout) + " UTC (" + growth.Duration(f.Since.Elapsed) + " in)"
}

// whatIsIn names the commonest types of a pile.
func whatIsIn(p *pile) string {
	objects := p.held
	if len(objects) == 0 {
		objects = p.sampled
	}
	var types tally[string]
	scale := float64(p.heapBytes()) / float64(max(sum(objects), 1))
	for _, s := range objects {
		types.add(s.Type, int64(float64(s.bytes)*scale))
	}
	if len(p.stacks) > 0 {
		types.add("goroutine stacks", sum(p.stacks))
	}
	names := slices.DeleteFunc(types.leading(2), func(name string) bool { return name == "" })
	var named int64
	for i, name := range names {
		named, names[i] = named+types.of(name), shorten(name, 40)
	}
	where := ""
	if p.site.offHeap && len(p.stacks) == 0 {
		where = "outside Go"
	}
	switch {
	case len(names) == 0:
		return cmp.Or(where, "of heap")
	case named < types.total/3*2:
		names = append(names, "more")
	}
	return strings.TrimSpace("of " + strings.Join(names, " and ") + " " + where)
}

func shorten(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length-1]) + "…"
	}
	return text
}

func (in *inquiry) causesOf(p *pile) (details []Detail) {
	isMostlyStacks := sum(p.stacks) > 4*p.heapBytes()
	holders := in.holdersOf(p)
	if isMostlyStacks {
		details, holders = describeGoroutines(p.stacks), nil
	}
	for i, h := range holders {
		details = append(details, Detail{labelHeldBy, h.Holder.Describe(), viewOf(h.Holder)})
		if len(holders) > 1 {
			details[i].Text += ": " + percent(h.Flat.LiveBytes(), sum(p.held))
		}
	}
	for _, rival := range p.rivals[:min(len(p.rivals), 2)] {
		if d := in.rivalDetail(rival); d.Text != "" {
			details = append(details, d)
		}
	}
	if !isMostlyStacks {
		details = append(details, in.originsOf(p)...)
	}
	if len(holders) > 0 {
		if hint := hintFor(holders[0].Holder, p); hint != "" {
			details = append(details, Detail{Label: labelHint, Text: hint})
		}
	}
	return details
}

func (in *inquiry) rivalDetail(rival *pile) (d Detail) {
	if holders := in.holdersOf(rival); len(holders) > 0 {
		d = Detail{Text: holders[0].Holder.Describe(), View: viewOf(holders[0].Holder)}
	} else if lines := madeAt("", slices.Concat(rival.sampled, rival.stacks)); len(lines) > 0 {
		d = lines[0]
	} else {
		d.Text = "what is in no entry"
	}
	return Detail{labelRival, d.Text + ": " + display.Bytes(rival.bytes()), d.View}
}

// holdersOf returns the one or two paths that have the most of a pile.
func (in *inquiry) holdersOf(p *pile) []index.Group {
	if len(p.held) == 0 {
		return nil
	}
	kept := make([]bool, in.Held.RowCount())
	for _, s := range p.held {
		for row := range in.Held.Rows(s.Entry) {
			kept[row] = true
		}
	}
	alone := in.Held.Derive(func(row index.RowID) bool { return kept[row] }, func(index.RowID, *index.Sum) {})
	groups, _ := alone.Group(index.ByHolder, index.Ranking{Limit: 2})
	// A path that only leads to the other adds nothing to it.
	if len(groups) == 2 {
		switch first, second := groups[0].Holder, groups[1].Holder; {
		case groups[1].Flat.LiveBytes() < alone.Total.LiveBytes()/4 || startsWith(first, second):
			return groups[:1]
		case startsWith(second, first):
			return groups[1:]
		}
	}
	return groups
}

func startsWith(h, start *index.Holder) bool {
	for h.Depth() > start.Depth() {
		h = h.Parent
	}
	return h == start
}

func viewOf(h *index.Holder) (v View) {
	for _, step := range h.Steps() {
		v.Holder = append(v.Holder, display.Safe(step.Text))
	}
	return v
}

// originsOf prefers the stacks that grow to those of all that a pile has.
func (in *inquiry) originsOf(p *pile) []Detail {
	sampled := slices.DeleteFunc(slices.Clone(p.held), func(s share) bool { return len(s.Stack) == 0 })
	switch {
	case sum(p.grown) > 0:
		return madeAt(labelMadeAt, p.grown)
	case sum(sampled) > sum(p.held)/10:
		return madeAt(labelMadeAt, sampled)
	case len(p.sampled) > 0:
		return madeAt(labelMadeAt, p.sampled)
	}
	return madeAt(labelMadeAt, in.ofSameTypes(p))
}

// ofSameTypes returns the profile's entries of the types that are nearly all in
// one pile of a graph with no samples.
func (in *inquiry) ofSameTypes(p *pile) (shares []share) {
	if in.Heap == nil || in.matcher == nil {
		return nil
	}
	var types tally[string]
	for _, s := range p.held {
		types.add(s.Type, s.bytes)
	}
	isOwn := map[string]bool{}
	for _, name := range types.keys {
		all := sum(in.matcher.byType[name])
		isOwn[name] = all > 0 && types.of(name) >= all/4*3
	}
	for _, e := range in.Heap.Entries() {
		if s := whole(in.Heap, e); isOwn[e.Type] && s.bytes > 0 {
			shares = append(shares, s)
		}
	}
	if sum(shares) < types.total/10 {
		return nil
	}
	return shares
}

// madeAt names the one or two sites that have the most of some entries.
func madeAt(label string, shares []share) (details []Detail) {
	var sites tally[site]
	largest := map[site]share{}
	for _, s := range shares {
		if at := siteOf(s); len(calls(s)) > 0 {
			if sites.add(at, s.bytes); s.bytes >= largest[at].bytes {
				largest[at] = s
			}
		}
	}
	for _, at := range sites.leading(2) {
		d := Detail{label, chain(&largest[at].x.Program, calls(largest[at])), View{Function: display.Safe(at.origin.Function)}}
		if sites.of(at) < sites.total/4*3 {
			d.Text += ": " + percent(sites.of(at), sites.total)
		}
		details = append(details, d)
	}
	return details
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}

// chain returns the calls that matter of a stack: where it begins, where it leaves
// a library, and the first two of the program's own.
func chain(program *index.Program, frames []*index.Frame) string {
	mine := slices.IndexFunc(frames, program.IsMine)
	var names []string
	for i, f := range frames {
		switch {
		case i > 0 && lineOf(f) == lineOf(frames[i-1]):
		case i < 2 || mine >= 0 && mine-1 <= i && i <= mine || mine < 0 && i == 2:
			names = append(names, callName(f))
		case i < mine && names[len(names)-1] != "…":
			names = append(names, "…")
		}
	}
	return strings.Join(names, " ← ")
}

func callName(f *index.Frame) string {
	qualified, _, _ := strings.Cut(f.Name(), "[")
	name := shorten(f.Name()[strings.LastIndexByte(qualified, '/')+1:], 60)
	if f.Line == 0 {
		return name
	}
	return fmt.Sprintf("%s %s:%d", name, path.Base(f.File), f.Line)
}

// describeGoroutines reads entries of stacks, whose root is the go statement.
func describeGoroutines(stacks []share) []Detail {
	var count int64
	for _, s := range stacks {
		count += s.x.Value(s.Entry, index.InuseObjects)
	}
	s := slices.MaxFunc(stacks, func(a, b share) int { return cmp.Compare(a.bytes, b.bytes) })
	frames := calls(s)
	if len(frames) == 0 {
		return nil
	}
	waiting, started := frames[:max(len(frames)-1, 1)], frames[len(frames)-1]
	details := []Detail{{
		labelWaitAt, fmt.Sprintf("%s (%s goroutines, about %s each)", chain(&s.x.Program, waiting), display.Count(count), display.Bytes(sum(stacks)/max(count, 1))),
		View{Function: display.Safe(frames[0].Name())},
	}}
	if len(frames) > 1 && !s.Truncated {
		details = append(details, Detail{labelStartedAt, callName(started), View{Function: display.Safe(started.Name())}})
	}
	return details
}

// hintFor knows the leaks that show in the path itself.
func hintFor(h *index.Holder, p *pile) string {
	described := h.Describe()
	for _, kind := range []struct{ sign, hint string }{
		{"finalizer in a cycle", "An object that points back to itself is never finalized. Use runtime.AddCleanup."},
		{"[pooled]", "A pool keeps its buffers at their largest. Do not put back the large ones."},
		{"[len:cap]", "Reslicing leaves the old elements in the array. Clear them, or use slices.Delete."},
		{"[-i]", "Reslicing leaves the old elements in the array. Clear them, or use slices.Delete."},
		{": defer", "Deferred calls wait for their function to return. Move the loop's body to a function."},
		{" in use", "A short string or slice keeps its whole array. Keep a clone of it."},
	} {
		if strings.Contains(described, kind.sign) {
			return kind.hint
		}
	}
	if strings.Contains(described, ".children") && slices.ContainsFunc(p.held, func(s share) bool { return strings.HasPrefix(s.Type, "context.") }) {
		return "A context stays in its parent until it is cancelled. Call its cancel function."
	}
	if len(p.stacks) > 0 {
		return "If these goroutines should have ended, give that wait a way out: a context, a close or a buffer."
	}
	return ""
}
