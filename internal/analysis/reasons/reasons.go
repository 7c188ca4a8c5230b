// Package reasons says why a line allocates, and what a change could save. It
// says only what the index shows: the sizes of a line's objects, what its call
// asked the runtime for, and how long they lived.
package reasons

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// Kind names a reason.
type Kind string

// The kinds.
const (
	Regrowth      Kind = "regrowth"
	Boxing        Kind = "boxing"
	Conversion    Kind = "conversion"
	Concatenation Kind = "concatenation"
	SizeClass     Kind = "size class"
	ShortLived    Kind = "short-lived"
	Escapes       Kind = "escape"
)

// Reason is one cause of a line's allocations. The savings of one line's
// reasons may overlap.
type Reason struct {
	Line    int
	Kind    Kind
	Finding string // a sentence
	Fixes   []Fix  // at least one; they are alternatives
	// CausedAt is another line of the same file that the finding names, or 0.
	CausedAt int
}

// Fix is a change, and what it would save in the profiled run.
type Fix struct {
	Change string // in the imperative, without a full stop
	Saves  index.Usage
	// AtMost says that Saves is an upper bound, and not a prediction.
	AtMost bool
}

// Charge is an entry, and the depth in its stack of the line that answers for it.
type Charge struct {
	*index.Entry
	Depth int
}

// Options are what the index does not have. The zero Options work.
type Options struct {
	// Operations, unless 0, divides the figures in sentences.
	Operations int64
	// Escapes returns what the compiler says of a charge's allocating line.
	Escapes func(Charge) []Escape
}

// Analysis finds the reasons in one profile. It is not safe for concurrent use.
type Analysis struct {
	Options
	x       *index.Index
	appends map[string][]*site // of the whole profile, by type; made when first needed
}

// New returns the analysis of x.
func New(x *index.Index, opts Options) *Analysis { return &Analysis{Options: opts, x: x} }

// Of returns the reasons for the lines of one function, given what is charged to
// them. They are in order of line, and then largest saving first.
func (a *Analysis) Of(charges []Charge) []Reason {
	if a.x.IsDiff || a.x.HasHolders() {
		return nil
	}
	sites := sitesOf(a.x, charges)
	found := a.slicesRegrown(sites)
	for _, s := range sites {
		for _, test := range []func(*site) *Reason{a.mapRegrown, a.copied, a.roundedUp, a.shortLived, a.escaped} {
			if r := test(s); r != nil {
				r.Line = s.line
				found = append(found, *r)
			}
		}
	}
	slices.SortStableFunc(found, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(b.Fixes[0].Saves.Bytes, a.Fixes[0].Saves.Bytes))
	})
	return found
}

// Sentences returns the finding, and then each fix with its saving.
func (r *Reason) Sentences(operations int64) []string {
	o := Options{Operations: operations}
	sentences := []string{string(r.Kind) + ": " + r.Finding}
	for _, f := range r.Fixes {
		saving := "about "
		if f.AtMost {
			saving = "up to "
		}
		if saving += o.bytes(f.Saves.Bytes); f.Saves.Objects > 0 {
			saving += " and " + o.counted(f.Saves.Objects, "object")
		}
		sentences = append(sentences, f.Change+": saves "+saving+".")
	}
	return sentences
}

func (o *Options) bytes(n int64) string {
	return display.MeanBytes(float64(n) / float64(max(o.Operations, 1)))
}

// counted returns a figure with its noun, such as "2.5 slices".
func (o *Options) counted(n int64, noun string) string {
	count := display.Mean(float64(n) / float64(max(o.Operations, 1)))
	if count == "1" {
		return "1 " + noun
	}
	return fmt.Sprintf("%s %ss", count, noun)
}
