package index

import "slices"

// Filter chooses entries, and the frames of theirs to show. A nil field
// accepts everything.
type Filter struct {
	// Focus keeps the entries in which it accepts a function, a file or the holder.
	Focus func(string) bool
	// Hide drops the frames whose function or file it accepts, and so charges
	// what they allocated to their callers.
	Hide      func(string) bool
	Type, Tag func(string) bool
	// Mine drops frames from the leaf up to the first of the main module, if the
	// stack has one.
	Mine bool
	// SkipStandard is like Mine, but stops at a dependency's frame too.
	SkipStandard bool
}

// IsZero reports whether f changes nothing.
func (f *Filter) IsZero() bool {
	return f.Focus == nil && f.Hide == nil && f.Type == nil && f.Tag == nil && !f.Mine && !f.SkipStandard
}

// Filter returns the entries that f keeps, with their own totals. They keep
// their rows, and stay apart even if hiding frames has made them the same.
func (x *Index) Filter(f Filter) *Index {
	kept := *x
	kept.Total, kept.Peak, kept.Omitted, kept.UnplacedObjects = Stats{}, Usage{}, 0, 0
	kept.entries, kept.order = slices.Clone(x.entries), []uint32{}
	focused, hidden := x.framesThat(f.Focus), x.framesThat(f.Hide)
	accepts := func(test func(string) bool, text string) bool { return test == nil || test(text) }
	mine := make([]bool, len(x.Frames))
	for i := range x.Frames {
		mine[i] = f.Mine && x.Program.IsMine(&x.Frames[i]) || f.SkipStandard && !IsStandard(x.Frames[i].Function)
	}
	for i := range x.Len() {
		e := &kept.entries[x.Position(i)]
		inFocus := f.Focus == nil || slices.ContainsFunc(e.Stack, focused) || e.Holder != nil && f.Focus(e.Holder.String())
		if !inFocus || !accepts(f.Type, e.Type) || !accepts(f.Tag, e.Tag) {
			continue
		}
		if slices.ContainsFunc(e.Stack, hidden) {
			e.Stack = slices.DeleteFunc(slices.Clone(e.Stack), hidden)
		}
		e.Stack = e.Stack[max(slices.IndexFunc(e.Stack, func(frame uint32) bool { return mine[frame] }), 0):]
		kept.order = append(kept.order, uint32(x.Position(i)))
		sum := x.Sum(e)
		kept.Total.Add(sum.Stats)
		kept.Peak.Add(sum.Peak)
	}
	if kept.Len() < x.Len() {
		kept.retotalTimeline()
	}
	return &kept
}

// framesThat asks about each frame once.
func (x *Index) framesThat(test func(string) bool) func(frame uint32) bool {
	passes := make([]bool, len(x.Frames))
	for i := range x.Frames {
		f := &x.Frames[i]
		passes[i] = test != nil && (test(f.Name()) || f.File != "" && test(f.File))
	}
	return func(frame uint32) bool { return passes[frame] }
}
