package explain

import (
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// heldBy returns the longest paths that each have a good part of some entries:
// there is one, or there are two. A longer path says all that a shorter one does.
func heldBy(label string, held []share) (details []Detail, first *index.Holder) {
	var below tally[*index.Holder]
	for _, s := range held {
		for h := s.Holder; h != nil; h = h.Parent {
			below.add(h, s.bytes)
		}
	}
	all, leadsOn := sum(held), map[*index.Holder]bool{}
	paths := slices.DeleteFunc(below.ranked(), func(h *index.Holder) bool { return below.of(h) <= all/3 })
	for _, h := range paths {
		leadsOn[h.Parent] = true
	}
	paths = slices.DeleteFunc(paths, func(h *index.Holder) bool { return leadsOn[h] })
	for len(paths) == 1 && below.of(paths[0]) < all/2 && paths[0].Parent != nil {
		paths[0] = paths[0].Parent
	}
	for i, h := range paths {
		if details = append(details, Detail{label, h.Describe(), viewOf(h)}); len(paths) > 1 {
			details[i].Text += ": " + percent(below.of(h), all)
		}
	}
	if len(paths) == 0 {
		return nil, nil
	}
	return details, paths[0]
}

func viewOf(h *index.Holder) (v View) {
	for _, step := range h.Steps() {
		v.Holder = append(v.Holder, display.Safe(step.Text))
	}
	return v
}

// elementsOf counts the outermost objects on a path that are many and have a type
// outside the standard library. "2,200 main.Order" says more than their strings do.
func elementsOf(held []share, path *index.Holder) string {
	var types tally[string]
	isOnPath, depths := map[*index.Holder]bool{}, map[string]int{}
	for h := path; h != nil; h = h.Parent {
		isOnPath[h] = true
	}
	for _, s := range held {
		if strings.Contains(s.Type, ".") && !strings.ContainsAny(s.Type, " *{]") && !index.IsStandard(s.Type) {
			if types.add(s.Type, s.x.Value(s.Entry, index.InuseObjects)); isOnPath[s.Holder] {
				depths[s.Type] = s.Holder.Depth()
			}
		}
	}
	outermost := ""
	for _, name := range types.keys {
		if depths[name] > 0 && types.of(name) > many && (outermost == "" || depths[name] < depths[outermost]) {
			outermost = name
		}
	}
	if outermost == "" {
		return ""
	}
	// Without DWARF, small objects have a type only if they were sampled.
	for _, s := range held {
		if s.Type == "" && isOnPath[s.Holder] && s.Holder.Depth() == depths[outermost] {
			types.add(outermost, s.x.Value(s.Entry, index.InuseObjects))
		}
	}
	return display.Count(types.of(outermost)) + " " + shorten(outermost, 40)
}

// hintFor knows the leaks that show in the path itself.
func hintFor(h *index.Holder, held []share) string {
	const reslicing = "Reslicing leaves the old elements in the array. Clear them, or use slices.Delete."
	described := h.Describe()
	for _, kind := range []struct{ sign, hint string }{
		{"finalizer in a cycle", "An object that points back to itself is never finalized. Use runtime.AddCleanup."},
		{"[pooled]", "A pool keeps its buffers at their largest. Do not put back the large ones."},
		{"[len:cap]", reslicing},
		{"[-i]", reslicing},
		{": defer", "Deferred calls wait for their function to return. Move the loop's body to a function."},
		{" in use", "A short string or slice keeps its whole array. Keep a clone of it."},
	} {
		if strings.Contains(described, kind.sign) {
			return kind.hint
		}
	}
	if strings.Contains(described, ".children") && slices.ContainsFunc(held, func(s share) bool { return strings.HasPrefix(s.Type, "context.") }) {
		return "A context stays in its parent until it is cancelled. Call its cancel function."
	}
	return ""
}
