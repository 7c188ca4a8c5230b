package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/analysis/growth"
	"github.com/allocprof/allocprof/internal/display"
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
	if p.part != "" {
		what, s.Details = in.describePart(p.part)
		s.View.Process = true
	} else if what, s.Details = in.describeObjects(p); len(s.Details) > 0 {
		s.View = s.Details[0].View
	}
	s.Headline = display.Bytes(p.bytes()) + " " + what
	if s.Growing = p.rate > 0; s.Growing {
		s.Headline += ", growing by " + growth.Rate(p.rate) + " since " + in.when(p.fastest)
		if len(p.grown) > 0 {
			s.View = View{Function: functionOf(madeAt("", p.grown)), Since: new(in.momentOf(p.fastest))}
		}
	}
	if p.risen > 0 {
		s.Headline += ", which is " + display.Bytes(p.risen) + " more than " + growth.Duration(in.earlier().ago) + " before"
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
	var first int64 // the first collection that the timeline has
	for _, m := range moments {
		first = cmp.Or(first, m.Collection)
	}
	if length > 12*time.Hour {
		layout = time.DateTime
	}
	switch {
	case f.Since.Elapsed-moments[0].Elapsed <= length/20 || f.Since.Collection == first && f.Since.Elapsed <= length/4:
		return "the start"
	case f.Since.Time.IsZero():
		return growth.Duration(f.Since.Elapsed) + " into the run"
	}
	return f.Since.Time.UTC().Format(layout) + " UTC (" + growth.Duration(f.Since.Elapsed) + " in)"
}

// typesIn names the commonest types of a pile.
func typesIn(p *pile) string {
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

// describeObjects returns what a pile of entries is, and what is known of its cause.
func (in *inquiry) describeObjects(p *pile) (what string, details []Detail) {
	// The runtime's records of goroutines say nothing that their stacks do not.
	held := slices.DeleteFunc(slices.Clone(p.held), isRecycled)
	if sum(held) < sum(p.held)/4 {
		held = p.held
	}
	details, path := heldBy(labelHeldBy, held)
	isGoroutines := sum(p.stacks) > p.heapBytes()/4*3
	switch elements := elementsOf(held, path); {
	case isGoroutines:
		what, details = describeGoroutines(p.stacks)
	case elements != "" && sum(p.sampled) <= sum(p.held)/10*11: // or the count is an old one
		what = "in " + elements
	default:
		what = typesIn(p)
	}
	for _, rival := range p.rivals[:min(len(p.rivals), 2)] {
		details = append(details, describeRival(rival))
	}
	hint := ""
	if !isGoroutines {
		details, hint = append(details, in.originsOf(p)...), hintFor(path, held)
	}
	if hint == "" && p.rate > 0 && (len(p.stacks) > 0 || p.container != nil && in.containers.isCrowd(p.container)) {
		hint = "If these goroutines should have ended, give that wait a way out: a context, a close or a buffer."
	}
	if hint != "" {
		details = append(details, Detail{Label: labelHint, Text: hint})
	}
	return what, details
}

// isRecycled reports whether the runtime reuses such objects, so that their stack
// is that of whoever had them first.
func isRecycled(s share) bool { return s.Type == goroutineRecord || s.Type == "runtime.sudog" }

func describeRival(rival *pile) Detail {
	d := Detail{Text: "what is in no entry"}
	if paths, _ := heldBy("", rival.held); len(paths) > 0 {
		d = paths[0]
	} else if lines := madeAt("", slices.Concat(rival.sampled, rival.stacks)); len(lines) > 0 {
		d = lines[0]
	}
	return Detail{labelRival, d.Text + ": " + display.Bytes(rival.bytes()), d.View}
}

// originsOf prefers the stacks that grow to those of all that a pile has.
func (in *inquiry) originsOf(p *pile) []Detail {
	sampled := slices.DeleteFunc(slices.Clone(p.held), func(s share) bool { return len(s.Stack) == 0 || isRecycled(s) })
	var samples int64
	for _, s := range sampled {
		samples += s.x.Sum(s.Entry).Sampling.Samples
	}
	switch {
	case len(p.grown) > 0:
		return madeAt(labelMadeAt, p.grown)
	case sum(sampled) > sum(p.held)/10 || samples > many:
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
		if s := whole(in.heap, e); isOwn[e.Type] && s.bytes > 0 {
			shares = append(shares, s)
		}
	}
	if sum(shares) < types.total/10 {
		return nil
	}
	return shares
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.0f%%", 100*float64(part)/float64(max(whole, 1)))
}

// describeGoroutines reads entries of stacks, whose root is the go statement.
func describeGoroutines(stacks []share) (what string, details []Detail) {
	var count int64
	for _, s := range stacks {
		count += s.x.Value(s.Entry, index.InuseObjects)
	}
	s := slices.MaxFunc(stacks, func(a, b share) int { return cmp.Compare(a.bytes, b.bytes) })
	frames := s.calls()
	what = fmt.Sprintf("in %s goroutines with stacks of about %s", display.Count(count), display.Bytes(sum(stacks)/max(count, 1)))
	if len(frames) == 0 {
		return what, nil
	}
	waiting, started := frames[:max(len(frames)-1, 1)], frames[len(frames)-1]
	details = []Detail{{labelWaitAt, chain(waiting), frames[0].view()}}
	if len(frames) > 1 && !s.Truncated {
		details = append(details, Detail{labelStartedAt, started.String(), started.view()})
	}
	return what, details
}
