package dump

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/stackcollect"
)

// Folded writes a line "root;...;leaf VALUE" for each stack of functions, the
// input of flamegraph.pl and speedscope. The format has no escapes, so a ";" in
// a name becomes ",". A cut stack has the root "(cut)". A diff keeps its
// negative values, which flamegraph.pl skips; [HTML] draws them.
func Folded(w io.Writer, opts ...Option) Dumper { return newFormat("folded", writeFolded, w, opts) }

func writeFolded(w *bufio.Writer, p *stackcollect.Profile, c *config) error {
	var functions functionTable
	var names []string
	var line []byte
	values := map[string]int64{}
	for _, e := range everyEntry(p) {
		value := c.value.Of(e.Sum())
		if value == 0 {
			continue
		}
		line = line[:0]
		if e.Truncated {
			line = append(line, cutName+";"...)
		}
		stack := shownStack(e)
		for i := len(stack) - 1; i >= 0; i-- {
			n := functions.number(&stack[i])
			if n == len(names) {
				names = append(names, foldedName(stack[i].Name()))
			}
			line = append(append(line, names[n]...), ';')
		}
		values[string(line[:len(line)-1])] += value
	}
	for _, stack := range slices.Sorted(maps.Keys(values)) {
		if values[stack] != 0 {
			fmt.Fprintf(w, "%s %d\n", stack, values[stack])
		}
	}
	return nil
}

func foldedName(name string) string {
	name = strings.ReplaceAll(display.Safe(name), ";", ",")
	// A reader would take a last word that is blank or a number for part of the value.
	if space := strings.LastIndexByte(name, ' '); space >= 0 && strings.Trim(name[space+1:], "-.0123456789") == "" {
		name = name[:space] + "_" + name[space+1:]
	}
	return name
}
