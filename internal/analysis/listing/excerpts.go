package listing

import (
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// Excerpts returns what [Listing.WriteText] shows, less the figures.
func (l *Listing) Excerpts() (excerpts []index.Excerpt) {
	for _, f := range l.Functions {
		e := index.Excerpt{Function: f.Frame.Name(), File: f.Frame.File, Problem: display.Safe(f.Source.Problem), Moved: f.Source.Moved}
		for _, number := range f.shownLines() {
			e.Lines = append(e.Lines, index.ExcerptLine{Number: number, Text: f.text(number), Reasons: l.sentences(f, number)})
		}
		excerpts = append(excerpts, e)
	}
	return excerpts
}
