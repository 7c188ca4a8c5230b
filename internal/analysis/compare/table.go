package compare

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/allocprof/allocprof/internal/display"
)

// Table returns the report for a terminal.
func (r *Report) Table() string {
	var t terminal
	r.write(&t, true)
	return strings.TrimSuffix(t.String(), "\n")
}

type terminal struct{ strings.Builder }

func (*terminal) code(text string) string   { return display.Safe(text) }
func (*terminal) strong(text string) string { return text }

func (t *terminal) paragraph(lines ...string) { t.WriteString(strings.Join(lines, "\n") + "\n\n") }

func (t *terminal) table(rows [][]string, first, last int) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		for i, cell := range row {
			width := -widths[i]
			if first <= i && i <= last {
				width = widths[i]
			}
			lines[n] += fmt.Sprintf("%*s  ", width, cell)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
	}
	t.paragraph(lines...)
}
