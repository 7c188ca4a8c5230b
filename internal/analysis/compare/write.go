package compare

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// page is a format for people. Text that is not our own goes through code.
type page interface {
	code(text string) string
	paragraph(lines ...string)
	strong(text string) string
	// table aligns the columns from first to last on the right.
	table(rows [][]string, first, last int)
}

// write puts the verdict first, where a reviewer or a log's reader starts.
func (r *Report) write(p page, unchangedToo bool) {
	head := []string{p.strong(r.verdict())}
	for _, note := range r.Notes {
		head = append(head, "Note: "+note)
	}
	for _, quote := range r.Quotes {
		head = append(head, "Note: "+p.code(quote))
	}
	for side, ids := range [2][]index.BenchmarkID{r.OnlyOld, r.OnlyNew} {
		for _, id := range ids {
			head = append(head, fmt.Sprintf("Only in the %s profile, so not compared: %s", sideNames[side], p.code(r.name(id))))
		}
	}
	p.paragraph(head...)

	rows := [][]string{r.totalsHeading()}
	for i := range r.Results {
		if result := &r.Results[i]; unchangedToo || !r.PerOperation || result.Changed || len(result.Lines) > 0 {
			rows = append(rows, r.totalsRow(p, result))
		}
	}
	if len(rows) > 1 {
		p.table(rows, 1, 6)
	}
	for i := range r.Results {
		r.writeLines(p, &r.Results[i])
	}
}

func (r *Report) verdict() string {
	what := "allocated memory"
	if r.Value == index.InuseSpace {
		what = "live memory"
	}
	changed, over := 0, r.Regressions()
	for i := range r.Results {
		if r.Results[i].Changed {
			changed++
		}
	}
	limit := strconv.FormatFloat(100*r.Limit, 'g', 6, 64) + "%"
	benchmarks := fmt.Sprint(len(r.Results), " benchmarks")
	if len(r.Results) == 1 {
		benchmarks = "1 benchmark"
	}
	var summary string
	switch {
	case over > 0 && r.PerOperation:
		return fmt.Sprintf("FAIL: %d of %s grew by more than %s per operation.", over, benchmarks, limit)
	case over > 0:
		return fmt.Sprintf("FAIL: %s grew by more than %s.", what, limit)
	case r.PerOperation:
		summary = fmt.Sprintf("%d of %s changed per operation.", changed, benchmarks)
	case changed > 0:
		summary = fmt.Sprintf("The total of %s changed.", what)
	default:
		summary = fmt.Sprintf("The total of %s is the same, within its error.", what)
	}
	if r.HasLimit {
		return fmt.Sprintf("PASS: no regression over %s. %s", limit, summary)
	}
	return summary
}

func (r *Report) units() (bytes, objects string) {
	if r.PerOperation {
		return "B/op", "allocs/op"
	}
	return "bytes", "objects"
}

func (r *Report) totalsHeading() []string {
	bytes, objects := r.units()
	first := "benchmark"
	if !r.PerOperation {
		first = r.Value.String()
	}
	return []string{first, "old " + bytes, "new " + bytes, "change", "old " + objects, "new " + objects, "change", ""}
}

func (r *Report) totalsRow(p page, result *Result) []string {
	b, o, verdict := result.Bytes, result.Objects, ""
	if result.Regression {
		verdict = p.strong("regression")
	}
	return []string{
		p.code(r.name(result.Benchmark)),
		display.MeanBytes(b.Old), display.MeanBytes(b.New), relative(b), display.Mean(o.Old), display.Mean(o.New), relative(o), verdict,
	}
}

// relative is "~" for a change within the error, as in benchstat.
func relative(f Figure) string {
	switch share := 100 * f.Change() / math.Abs(f.Old); {
	case !f.isChanged():
		return "~"
	case f.Old == 0:
		return "new"
	case math.Abs(share) < 0.05:
		return fmt.Sprintf("%+.1g%%", share)
	default:
		return fmt.Sprintf("%+.1f%%", share)
	}
}

func signed(f Figure, format func(float64) string) string {
	switch {
	case !f.isChanged():
		return "~"
	case f.Change() > 0:
		return "+" + format(f.Change())
	}
	return format(f.Change())
}

func (r *Report) writeLines(p page, result *Result) {
	if len(result.Lines) == 0 {
		return
	}
	bytes, objects := r.units()
	heading := "line"
	if r.PerOperation {
		heading += " in " + p.code(r.name(result.Benchmark))
	}
	rows := [][]string{{"", bytes, objects, heading, "type"}}
	for i := range result.Lines {
		l := &result.Lines[i]
		place := p.code(l.place())
		if l.OnlyInOld {
			place += " (old line)"
		}
		rows = append(rows, []string{l.Status(), signed(l.Bytes, display.MeanBytes), signed(l.Objects, display.Mean), place, p.code(l.Type)})
	}
	if !slices.ContainsFunc(result.Lines, func(l Line) bool { return l.Type != "" }) {
		for i := range rows {
			rows[i] = rows[i][:4]
		}
	}
	if p.table(rows, 1, 2); result.MoreLines > 0 {
		p.paragraph(fmt.Sprintf("(%s more changed: -n 0 lists all)", display.Count(int64(result.MoreLines))))
	}
}

func (l *Line) place() string {
	if l.Frame.File == "" {
		return l.Frame.Name()
	}
	return fmt.Sprintf("%s %s:%d", display.ShortFunction(l.Frame.Name()), path.Base(l.Frame.File), l.Frame.Line)
}
