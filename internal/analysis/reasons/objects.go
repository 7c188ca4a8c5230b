package reasons

import (
	"fmt"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// copied covers the operations whose whole cost is a copy of what exists already.
func (a *Analysis) copied(s *site) *Reason {
	switch {
	case s.callee == reflectBoxes:
		return &Reason{
			Kind:    Boxing,
			Finding: "Value.Interface copies each value to the heap.",
			Fixes:   []Fix{{Change: "Test its Type or Kind first, and call Interface only when it is needed", Saves: s.allocated(), AtMost: true}},
		}
	case s.callee != "": // a function that returns a string must make one
		return nil
	case s.Op == index.OpBox:
		what := "a value"
		if values := a.escapesOf(s); len(values) > 0 && !slices.ContainsFunc(values, func(e Escape) bool { return e.Value != values[0].Value }) {
			what = values[0].Value
		}
		return &Reason{
			Kind:    Boxing,
			Finding: fmt.Sprintf("%s is copied to the heap to be put in an interface (%s).", what, s.noun("of an unknown type")),
			Fixes:   []Fix{{Change: "Pass it as its own type, or box it once", Saves: s.allocated()}},
		}
	case s.Op == index.OpConvert:
		return &Reason{
			Kind:    Conversion,
			Finding: fmt.Sprintf("the text is copied to make a %s.", s.noun("string or a slice")),
			Fixes:   []Fix{{Change: "Keep it in one form, or convert once", Saves: s.allocated(), AtMost: true}},
		}
	case s.Op == index.OpConcat:
		return &Reason{
			Kind:    Concatenation,
			Finding: "each + copies all of its parts.",
			Fixes:   []Fix{{Change: "Append the parts to one buffer, or keep them apart", Saves: s.allocated(), AtMost: true}},
		}
	}
	return nil
}

// asked returns the bytes of each object that the program asked for, or 0 if
// those vary or are unknown.
func (s *site) asked() int64 {
	switch s.Op {
	case index.OpNew:
		return s.Element
	case index.OpMake:
		return s.Element * s.Count
	}
	return 0
}

// roundedUp finds objects that are only a little too large for a smaller class.
func (a *Analysis) roundedUp(s *site) *Reason {
	asked := s.asked()
	if asked <= tinyBlock || asked > largestObject || len(s.sizes) != 1 || s.callee != "" {
		return nil
	}
	size := s.sizes.sizes()[0]
	smaller := classBelow(size)
	fits := usable(smaller, s.Pointers)
	if size != spent(asked, s.Pointers) || 10*(size-asked) < size || asked <= fits || 8*(asked-fits) > asked {
		return nil
	}
	return &Reason{
		Kind:    SizeClass,
		Finding: fmt.Sprintf("%s bytes asked, %s spent, for each %s.", display.Count(asked), display.Count(size), s.noun("object")),
		Fixes:   []Fix{{Change: "Fit it in " + display.Count(fits) + " bytes", Saves: index.Usage{Bytes: s.sizes[size].objects * (size - smaller)}}},
	}
}

// shortLived finds large buffers that are made again and again, and not kept.
func (a *Analysis) shortLived(s *site) *Reason {
	const large, often = 4 << 10, 10
	t := &s.total
	if s.Op != index.OpMake && s.Op != index.OpNew || strings.HasPrefix(s.typeName, "map[") || t.Allocs < often || t.AllocBytes/t.Allocs < large {
		return nil
	}
	judged, died, fate := t.Allocs-t.RecentObjects, t.Frees, "is garbage already"
	if t.Lifetimes != (index.Lifetimes{}) {
		died, fate = t.Lifetimes.Freed[0]+t.Lifetimes.Freed[1], "was garbage within two collections"
	}
	if judged < often || died < judged-judged/10 {
		return nil
	}
	return &Reason{
		Kind:    ShortLived,
		Finding: fmt.Sprintf("%s of this %s, of %s each, %s.", display.Percent(died, judged), s.noun("memory"), display.Bytes(t.AllocBytes/t.Allocs), fate),
		Fixes:   []Fix{{Change: "Reuse one, or take it from a sync.Pool", Saves: s.allocated(), AtMost: true}},
	}
}
