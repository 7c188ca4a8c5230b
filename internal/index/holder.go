package index

import (
	"slices"
	"strings"
)

// Step is a root, or one link on the way from it. stackcollect.Step documents it.
type Step struct {
	Text, Note string
	File       string
	Line       int
}

// Holder is a path from a root to objects: its last step, and the path before.
// An index has one copy of each, so within it they compare by pointer. nil is
// the empty path.
type Holder struct {
	Step
	Parent *Holder
	depth  int
}

// GoroutineStep leads from a root of goroutines to the runtime's record of each.
const GoroutineStep = ": (the goroutine)"

// HolderLimit is the most steps that a reader accepts in a path.
const HolderLimit = 128

// holderKey leaves out the note: it has counts, which differ between profiles.
type holderKey struct {
	parent     *Holder
	text, file string
}

// Holder returns the path that adds step to parent, which b returned. The first
// note for a path stays.
func (b *Builder) Holder(parent *Holder, step Step) *Holder {
	key := holderKey{parent, step.Text, step.File}
	h := b.holders[key]
	if h == nil {
		if b.holders == nil {
			b.holders = map[holderKey]*Holder{}
		}
		h = &Holder{step, parent, parent.Depth() + 1}
		b.holders[key] = h
	}
	return h
}

// adopt returns b's copy of a path, which may be another index's.
func (b *Builder) adopt(h *Holder) *Holder {
	if h == nil || b.holders[holderKey{h.Parent, h.Text, h.File}] == h {
		return h
	}
	return b.Holder(b.adopt(h.Parent), h.Step)
}

// Depth returns the number of steps.
func (h *Holder) Depth() int {
	if h == nil {
		return 0
	}
	return h.depth
}

// Steps returns the steps, root first.
func (h *Holder) Steps() []Step {
	steps := slices.Grow([]Step(nil), h.Depth())
	for ; h != nil; h = h.Parent {
		steps = append(steps, h.Step)
	}
	slices.Reverse(steps)
	return steps
}

// String returns the path as Go, such as "main.audit[key].Items[i]".
func (h *Holder) String() string {
	var path strings.Builder
	for _, step := range h.Steps() {
		path.WriteString(step.Text)
	}
	return path.String()
}

// Describe returns the path with its notes, such as
// "main.tokens keys (2,200 entries; 24 B of 9.25 KiB in use)".
func (h *Holder) Describe() string {
	path, notes := h.String(), []string(nil)
	for i, step := range h.Steps() {
		// "goroutines at", with the note "2 goroutines, select", is "2 goroutines at".
		count, others, _ := strings.Cut(step.Note, ", ")
		_, noun, _ := strings.Cut(count, " ")
		if first, rest, _ := strings.Cut(path, " "); i == 0 && noun != "" && (first == noun || first == noun+"s") {
			path, step.Note = count+" "+rest, others
		}
		if step.Note != "" {
			notes = append(notes, step.Note)
		}
	}
	if notes == nil {
		return path
	}
	return path + " (" + strings.Join(slices.Compact(notes), "; ") + ")"
}

func compareHolders(a, b *Holder) int {
	if a == b {
		return 0
	}
	return strings.Compare(a.String(), b.String())
}

// HasHolders reports whether entries say what holds them.
func (x *Index) HasHolders() bool {
	for _, e := range x.Entries() {
		if e.Holder != nil {
			return true
		}
	}
	return false
}

// HolderView says how [Index.HoldersAsStacks] makes frames.
type HolderView struct {
	// WithStacks keeps each allocating stack, as if the last step had called it.
	WithStacks bool
	// WholePaths names a frame by all its path, for a tool that merges the frames
	// of one name. Otherwise it has the text of its step.
	WholePaths bool
}

// HoldersAsStacks returns x with a frame for each step of each holder, the root
// outermost, so that what draws stacks can draw holders. Entries keep their
// places, rows and attributes.
func (x *Index) HoldersAsStacks(view HolderView) *Index {
	viewed, frames := *x, map[*Holder]uint32{}
	viewed.Frames, viewed.entries = slices.Clip(x.Frames), slices.Clone(x.entries)
	for i := range x.Len() {
		e := &viewed.entries[x.Position(i)]
		if !view.WithStacks {
			e.Stack = nil
		}
		e.Stack = slices.Grow(slices.Clip(e.Stack), e.Holder.Depth())
		for h := e.Holder; h != nil; h = h.Parent {
			if frames[h] == 0 {
				f := Frame{Function: strings.TrimLeft(h.Text, ":, "), File: h.File, Line: h.Line}
				if view.WholePaths {
					f.Function = h.String()
				}
				frames[h], viewed.Frames = uint32(len(viewed.Frames)), append(viewed.Frames, f)
			}
			e.Stack = append(e.Stack, frames[h])
		}
	}
	return &viewed
}
