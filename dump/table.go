package dump

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
	_ "unsafe" // for go:linkname

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// Table writes a row for each function, or for what [GroupBy] names, largest
// first. Flat is what a function allocated itself; cum adds its callees, and
// counts recursion once. The column "±" is the standard error of an estimate.
// Rows whose value is 0 are left out. Beside live memory, the column "recent"
// appears when much was allocated since the last GC.
//
// A function or a line outside the main module is followed by the line of that
// module which it allocated the most for. A line or a stack has its main type.
//
// By holder, a row has what its path holds, what only that path holds, and the
// line that allocated the most of it.
func Table(w io.Writer, opts ...Option) Dumper { return newFormat("table", writeTable, w, opts) }

const highlightedRows = 5

type tableColumn struct {
	heading string
	cell    func(*index.Group) string
}

func writeTable(w *bufio.Writer, x *index.Index, c *config) error {
	x = c.perOperation(x)
	ranking := index.Ranking{Value: c.value, Cumulative: c.cumulative, Limit: c.limit, Keep: []index.Value{c.value}}
	ranking.Origins = c.groupBy == index.ByFunction || c.groupBy == index.ByLine || c.groupBy == index.ByStack
	if c.showsRecent(x) {
		ranking.Keep = append(ranking.Keep, index.RecentSpace)
	}
	if c.groupBy == index.ByHolder && x.Len() > 0 && !x.HasHolders() {
		return errNoHolders
	}
	rows, count := x.Group(c.groupBy, ranking)

	_, _ = w.WriteString(c.header(x))
	if len(rows) == 0 {
		return nil
	}
	if c.groupBy == index.ByHolder {
		writeHolders(w, x, c, rows)
	} else {
		writeGroups(w, x, c, rows)
	}
	if len(rows) < count {
		fmt.Fprintf(w, "(%s of %s rows)\n", display.Count(int64(len(rows))), display.Count(int64(count)))
	}
	return nil
}

// header has only what bears on the value: the process's memory is no news beside
// what was allocated.
func (c *config) header(x *index.Index) string {
	header := c.headline(x) + "\n" + strings.Join(origin(x), ", ") + "\n"
	if c.value.InBytes() != index.AllocSpace && c.value.InBytes() != index.FreeSpace {
		header += c.shortProcessLine(&x.Process)
	}
	unrelated := x.CaveatsUnrelatedTo(c.value)
	for _, note := range c.notes(x) {
		if !slices.Contains(unrelated, note) {
			header += "Note: " + note + "\n"
		}
	}
	return header
}

// tableHeader is how allocprof list starts, and no part of the API.
//
//go:linkname tableHeader
func tableHeader(x *index.Index, value index.Value) (string, error) { //nolint:unused // It is called by its linkname.
	c, err := config{groupBy: index.ByLine, value: value}.resolve(x)
	if err != nil {
		return "", err
	}
	x = c.perOperation(x)
	return c.header(x), nil
}

func (c *config) highlight(row int, line string) string {
	if c.color && 0 <= row && row < highlightedRows {
		return "\x1b[31m" + line + "\x1b[0m"
	}
	return line
}

func writeGroups(w *bufio.Writer, x *index.Index, c *config, rows []index.Group) {
	lines := alignColumns(tableColumns(x, c, rows), rows)
	indent := strings.Repeat(" ", utf8.RuneCountInString(lines[0])+2)
	fmt.Fprintf(w, "\n%s%s\n", lines[0], display.Safe(string(c.groupBy)))
	for i := range rows {
		names := rowLines(x, c, &rows[i])
		fmt.Fprintln(w, c.highlight(i, lines[i+1]+names[0]))
		for _, caller := range names[1:] {
			fmt.Fprintln(w, indent+caller)
		}
	}
}

func tableColumns(x *index.Index, c *config, rows []index.Group) []tableColumn {
	whole := c.whole(x)
	hasCum := c.groupBy.HasCallers()
	figure, share, other := "flat", "flat%", c.value.Counterpart()
	if !hasCum {
		figure, share = unitName(c.value), "share"
	}
	columns := []tableColumn{{figure, func(g *index.Group) string { return c.figure(x, c.value, g.Flat) }}}
	if slices.ContainsFunc(rows, func(g index.Group) bool { return standardError(c.value, g.Flat) > 0 }) {
		columns = append(columns, tableColumn{"±", func(g *index.Group) string {
			if err := standardError(c.value, g.Flat); err > 0 {
				return c.size(err)
			}
			return "-"
		}})
	}
	columns = append(columns, tableColumn{share, func(g *index.Group) string { return display.Percent(c.value.Of(g.Flat), whole) }})
	if slices.ContainsFunc(rows, func(g index.Group) bool { return other.Of(g.Flat) != 0 }) {
		columns = append(columns, tableColumn{unitName(other), func(g *index.Group) string { return c.figure(x, other, g.Flat) }})
	}
	if c.showsRecent(x) {
		columns = append(columns, tableColumn{"recent", func(g *index.Group) string { return c.figure(x, index.RecentSpace, g.Flat) }})
	}
	if hasCum {
		columns = append(columns,
			tableColumn{"cum", func(g *index.Group) string { return c.figure(x, c.value, g.Cum) }},
			tableColumn{"cum%", func(g *index.Group) string { return display.Percent(c.value.Of(g.Cum), whole) }})
	}
	return columns
}

// alignColumns returns the heading and then each row, all of one width.
func alignColumns(columns []tableColumn, rows []index.Group) []string {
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
func standardError(v index.Value, s index.Sum) int64 {
	switch v {
	case index.InuseSpace:
		return int64(math.Round(math.Sqrt(s.Sampling.LiveVariance)))
	case index.AllocSpace:
		return int64(math.Round(math.Sqrt(s.Sampling.AllocVariance)))
	case index.FreeSpace:
		return int64(math.Round(math.Sqrt(max(s.Sampling.AllocVariance-s.Sampling.LiveVariance, 0))))
	}
	return 0
}
