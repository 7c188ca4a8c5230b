// Package explain answers "why does it use so much memory" from all that is known
// of a process. It judges nothing by itself, but joins what other queries find:
//
//	the account   which part is large     ─┐
//	the timeline  which stacks grow       ─┼─> piles ─> the few largest, as suspects
//	the holders   what keeps those alive  ─┘
//
// A timeline knows stacks and no holders, and a graph knows holders and no past.
// The allocating stacks of the graph's samples are the link between them.
package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/index"
)

// Evidence is what is known of one process. It needs Heap or Held.
type Evidence struct {
	// Heap is the profile by stack, with the account and the timeline if it has them.
	Heap *index.Index
	// Held is the live heap by holder.
	Held *index.Index
	// HeldIsOlder says that the process ran on for some time after Held was taken.
	HeldIsOlder bool
	// Stacks has the goroutines' stacks as Held's graph shows them: too small by
	// up to a factor of four, since a stack may be larger than its frames.
	Stacks *index.Index
	// Earlier returns the holders of an earlier time, or nil. It may take a second
	// graph, so it is called only where the timeline leaves a doubt.
	Earlier func() *index.Index
	// Filtered says that entries were left out, so the account is not theirs.
	Filtered bool

	// State says whether the program runs, or how it ended.
	State string
	Ended bool
	// ForHolders and ForGrowth are the next step where those are not known. They
	// depend on the way in, and have defaults for a file. ForRivals is the step
	// that would give Earlier.
	ForHolders, ForGrowth, ForRivals string
}

// Findings are what every rendering shows. Their text is safe to print.
type Findings struct {
	Title   string `json:"title,omitempty"` // the program, and its state
	Size    string `json:"size"`            // of the process, and its parts
	Verdict string `json:"verdict"`         // on growth

	// Suspects has those that grow first, fastest first; then the largest.
	Suspects []Suspect `json:"suspects"`
	Next     []Detail  `json:"next"` // what could not be known, and what would tell
	Notes    []string  `json:"notes"`
}

// Suspect is memory that has one cause.
type Suspect struct {
	Headline string   `json:"headline"`
	Details  []Detail `json:"details"`
	View     View     `json:"view"`
	Growing  bool     `json:"growing"`
}

// Detail is one labelled fact.
type Detail struct {
	Label string `json:"label"`
	Text  string `json:"text"`
	View  View   `json:"view"`
}

// View says where the HTML report shows more. The zero View is nowhere.
type View struct {
	Holder   []string `json:"holder,omitempty"` // the steps of a path
	Function string   `json:"function,omitempty"`
	Value    string   `json:"value,omitempty"`
	Since    *int     `json:"since,omitempty"` // a moment of the timeline
	Process  bool     `json:"process,omitempty"`
}

// Writer is a dumper that can show findings other than those of its own profile.
type Writer interface {
	WriteExplained(x *index.Index, f *Findings) error
}

// DefaultSuspects is a limit that also stops at ScreenLines of text.
const DefaultSuspects, ScreenLines = -1, 40

// Of returns the evidence that one profile is, of either kind.
func Of(x *index.Index) *Evidence {
	if x.HasHolders() {
		return &Evidence{Held: x}
	}
	return &Evidence{Heap: x}
}

// Find returns the findings, with up to limit suspects, or all if limit is 0.
func Find(e *Evidence, limit int) *Findings {
	in := newInquiry(e)
	in.pileUp()
	in.findGrowth()
	growing, large := in.rank()
	f := &Findings{Title: in.title(), Size: in.size(), Suspects: []Suspect{}}
	f.Verdict, f.Notes = in.verdict(growing, large), in.notes()
	fitsScreen, shown := limit == DefaultSuspects, slices.Concat(growing, large)
	if fitsScreen {
		limit = 5
	}
	shown = shown[:min(len(shown), cmp.Or(limit, len(shown)))]
	for _, p := range shown {
		f.Suspects = append(f.Suspects, in.describe(p))
	}
	for {
		f.Next = in.nextSteps(shown[:len(f.Suspects)], len(growing))
		if !fitsScreen || len(f.Suspects) <= 1 || strings.Count(f.Text(), "\n") <= ScreenLines {
			return f
		}
		f.Suspects = f.Suspects[:len(f.Suspects)-1]
	}
}

// Below these, nothing is worth a line: a share of the live heap or of the
// fastest growth, and a size.
const (
	leastShare = 20
	leastRate  = 50
	leastBytes = 256 << 10
)

func (in *inquiry) rank() (growing, large []*pile) {
	var fastest float64
	var largest int64
	for _, p := range in.piles {
		if fastest = max(fastest, p.rate); in.isNews(p) {
			largest = max(largest, p.bytes())
		}
	}
	for _, p := range in.piles {
		// A leak that hides under the churn of its line still shows between two graphs.
		if fastest == 0 {
			p.risen = in.rise(p)
		}
		switch {
		case p.rate > fastest/leastRate:
			growing = append(growing, p)
		case p.risen > 0 || p.rate == 0 && p.bytes() >= max(leastBytes, largest/leastShare) && in.isNews(p):
			large = append(large, p)
		}
	}
	slices.SortStableFunc(growing, func(a, b *pile) int { return cmp.Compare(b.rate, a.rate) })
	slices.SortStableFunc(large, func(a, b *pile) int { return cmp.Or(cmp.Compare(b.risen, a.risen), cmp.Compare(b.bytes(), a.bytes())) })
	return growing, large
}

// Sentence returns an error as a next step.
func Sentence(err error) string {
	text := err.Error()
	for _, word := range []string{"The ", "This ", "Another "} {
		if rest, found := strings.CutPrefix(text, strings.ToLower(word)); found {
			text = word + rest
		}
	}
	return text + "."
}
