package dump

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/stackcollect"
)

// Table writes a row for each function, or for what [GroupBy] names, largest
// first. Flat is what a function allocated itself; cum adds its callees, and
// counts recursion once. The column "±" is the standard error of an estimate.
// Rows whose value is 0 are left out.
func Table(w io.Writer, opts ...Option) Dumper { return newFormat("table", writeTable, w, opts) }

const highlightedRows = 5

type tableColumn struct {
	heading string
	cell    func(*stackcollect.Group) string
}

func writeTable(w *bufio.Writer, p *stackcollect.Profile, c *config) error {
	groups := slices.DeleteFunc(p.Group(c.groupBy), func(g stackcollect.Group) bool {
		return c.value.Of(g.Flat) == 0 && c.value.Of(g.Cum) == 0
	})
	rank := groups.Top
	if c.cumulative {
		rank = groups.TopCum
	}
	rows := rank(c.limit, c.value)

	fmt.Fprintf(w, "%s\n%s\n", c.headline(p), strings.Join(origin(p), ", "))
	for _, note := range c.notes(p) {
		fmt.Fprintf(w, "Note: %s\n", note)
	}
	if len(rows) == 0 {
		return nil
	}
	lines := alignColumns(tableColumns(p, c, rows), rows)
	indent := utf8.RuneCountInString(lines[0]) + 2
	fmt.Fprintf(w, "\n%s%s\n", lines[0], display.Safe(string(c.groupBy)))
	for i, g := range rows {
		line := lines[i+1] + display.Safe(g.Name)
		if len(g.Stack) > 0 {
			line = lines[i+1] + callSite(g.Stack[0])
		}
		if c.color && i < highlightedRows {
			line = "\x1b[31m" + line + "\x1b[0m"
		}
		fmt.Fprintln(w, line)
		for depth := 1; depth < len(g.Stack); depth++ {
			fmt.Fprintf(w, "%*s%s\n", indent, "", callSite(g.Stack[depth]))
		}
	}
	if len(rows) < len(groups) {
		fmt.Fprintf(w, "(%s of %s rows)\n", display.Count(int64(len(rows))), display.Count(int64(len(groups))))
	}
	return nil
}

func callSite(f stackcollect.Frame) string {
	if f.File == "" {
		return display.Safe(f.Name())
	}
	return display.Safe(f.Name()) + "  " + place(f)
}

func tableColumns(p *stackcollect.Profile, c *config, rows stackcollect.Groups) []tableColumn {
	whole := c.whole(p)
	hasCum := c.groupBy == stackcollect.ByFunction || c.groupBy == stackcollect.ByPackage
	figure, share, other := "flat", "flat%", counterpart(c.value)
	if !hasCum {
		figure, share = unitName(c.value), "share"
	}
	columns := []tableColumn{{figure, func(g *stackcollect.Group) string { return c.figure(p, c.value, g.Flat) }}}
	if slices.ContainsFunc(rows, func(g stackcollect.Group) bool { return standardError(c.value, g.Flat) > 0 }) {
		columns = append(columns, tableColumn{"±", func(g *stackcollect.Group) string {
			if err := standardError(c.value, g.Flat); err > 0 {
				return c.size(err)
			}
			return "-"
		}})
	}
	columns = append(columns, tableColumn{share, func(g *stackcollect.Group) string { return display.Percent(c.value.Of(g.Flat), whole) }})
	if slices.ContainsFunc(rows, func(g stackcollect.Group) bool { return other.Of(g.Flat) != 0 }) {
		columns = append(columns, tableColumn{unitName(other), func(g *stackcollect.Group) string { return c.figure(p, other, g.Flat) }})
	}
	if hasCum {
		columns = append(columns,
			tableColumn{"cum", func(g *stackcollect.Group) string { return c.figure(p, c.value, g.Cum) }},
			tableColumn{"cum%", func(g *stackcollect.Group) string { return display.Percent(c.value.Of(g.Cum), whole) }})
	}
	return columns
}

// alignColumns returns the heading and then each row, all of one width.
func alignColumns(columns []tableColumn, rows stackcollect.Groups) []string {
	lines := make([]string, len(rows)+1)
	cells := make([]string, len(lines))
	for _, column := range columns {
		cells[0] = column.heading
		width := utf8.RuneCountInString(column.heading)
		for i := range rows {
			cells[i+1] = column.cell(&rows[i])
			width = max(width, utf8.RuneCountInString(cells[i+1]))
		}
		for i, cell := range cells {
			lines[i] += fmt.Sprintf("%*s  ", width, cell)
		}
	}
	return lines
}

// standardError returns that of a value in bytes, or 0 where none is known.
func standardError(v stackcollect.Value, s stackcollect.Sum) int64 {
	switch v {
	case stackcollect.InuseSpace:
		return int64(math.Round(s.Sampling.LiveError()))
	case stackcollect.AllocSpace:
		return int64(math.Round(s.Sampling.AllocError()))
	case stackcollect.FreeSpace:
		return int64(math.Round(math.Sqrt(max(s.Sampling.AllocVariance-s.Sampling.LiveVariance, 0))))
	}
	return 0
}
