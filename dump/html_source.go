package dump

import (
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// sourceView is what report/source.js reads of one function.
type sourceView struct {
	Function string     `json:"function"`
	File     string     `json:"file"`
	Problem  string     `json:"problem,omitempty"`
	Moved    int        `json:"moved"`
	Lines    []lineView `json:"lines"`
}

type lineView struct {
	Number  int        `json:"number"`
	Text    string     `json:"text"`
	Reasons [][]string `json:"reasons,omitempty"`
}

func sourceViews(excerpts []index.Excerpt) (views []sourceView) {
	for _, e := range excerpts {
		v := sourceView{Function: shownName(e.Function), File: display.Safe(e.File), Problem: e.Problem, Moved: e.Moved}
		for _, line := range e.Lines {
			v.Lines = append(v.Lines, lineView(line))
		}
		views = append(views, v)
	}
	return views
}

// shownName returns the name of a function or a type, safe to print.
func shownName(name string) string { return display.Safe(display.ShortGenerics(name)) }
