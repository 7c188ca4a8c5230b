package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/frametable"
	"github.com/allocprof/allocprof/stackcollect"
)

// Text writes a TOTAL line, how the profile was recorded and its caveats, and
// then each stack, leaf first. Fields are separated by tabs. CurrentSize is live
// bytes, and sizes are plain numbers unless [FormatSize] is given.
func Text(w io.Writer, opts ...Option) Dumper { return newFormat("text", writeText, w, opts) }

type textWriter struct {
	*bufio.Writer
	config     *config
	hasPeak    bool
	frames     frametable.Table
	frameLines []string
}

func writeText(w *bufio.Writer, p *stackcollect.Profile, c *config) error {
	t := textWriter{Writer: w, config: c, hasPeak: p.HasPeak}
	notes := safeCaveats(p) // before Top can drop the entries that they speak of
	if c.limit > 0 || c.value != stackcollect.InuseSpace {
		p = p.Top(c.limit, c.value)
	}
	fmt.Fprint(w, "TOTAL")
	t.figures(p.Total, p.Peak)
	fmt.Fprintf(w, "\n%s\n", strings.Join(origin(p), "\t"))
	for _, caveat := range append(notes, omittedNote(p)...) {
		fmt.Fprintf(w, "Note: %s\n", caveat)
	}
	for i := range p.Entries {
		e := &p.Entries[i]
		fmt.Fprintf(w, "\nSTACK #%d: %s", i+1, t.tag(e.Tag))
		t.figures(e.Stats, e.Peak)
		t.details(e)
		fmt.Fprintln(w)
		t.stack(e.Stack)
	}
	return nil
}

func (t *textWriter) tag(tag string) string {
	if t.config.formatTag != nil {
		return display.Safe(t.config.formatTag(tag))
	}
	return display.Safe(cmp.Or(tag, noneName))
}

func (t *textWriter) size(bytes int64) string {
	if t.config.formatSize != nil {
		return t.config.size(bytes)
	}
	return strconv.FormatInt(bytes, 10)
}

func (t *textWriter) figures(s stackcollect.Stats, peak stackcollect.Usage) {
	fmt.Fprintf(t, "\tAllocs: %d\tFrees: %d\tCurrentSize: %s\tAllocSize: %s", s.Allocs, s.Frees, t.size(s.LiveBytes()), t.size(s.AllocBytes))
	if t.hasPeak {
		fmt.Fprintf(t, "\tPeakSize: %s", t.size(peak.Bytes))
	}
}

func (t *textWriter) details(e *stackcollect.Entry) {
	fieldIf := func(holds bool, name, value string) {
		if holds {
			fmt.Fprintf(t, "\t%s: %s", name, value)
		}
	}
	fieldIf(e.Type != "", "Type", display.Safe(e.Type))
	if len(e.Labels) > 0 {
		fmt.Fprintf(t, "\tLabels: %s", labelText(e.Labels))
	}
	fieldIf(e.OffHeap, "Memory", "off-heap")
	fieldIf(e.Truncated, "Stack", "cut")
	fieldIf(e.Overflow, "Stack", "overflow")
	if s := e.Sampling; s.AllocError() >= 0.5 {
		fmt.Fprintf(t, "\tSamples: %d\tCurrentError: %s\tAllocError: %s", s.Samples,
			t.size(int64(math.Round(s.LiveError()))), t.size(int64(math.Round(s.AllocError()))))
	}
	if t.hasPeak && e.Lifetimes != (stackcollect.Lifetimes{}) {
		fmt.Fprintf(t, "\tMeanAge: %.1f\tFreedByAge:", e.Lifetimes.MeanAge())
		for bucket, n := range e.Lifetimes.Freed {
			if n != 0 {
				fmt.Fprintf(t, " %s=%d", stackcollect.LifetimeLabel(bucket), n)
			}
		}
	}
}

func (t *textWriter) stack(stack []stackcollect.Frame) {
	for i := range stack {
		n := t.frames.Number(&stack[i])
		if n == len(t.frameLines) {
			t.frameLines = append(t.frameLines, frameLine(stack[i]))
		}
		_, _ = t.WriteString(t.frameLines[n])
	}
}

func frameLine(f stackcollect.Frame) string {
	line := fmt.Sprintf("%016X\t%s", f.PC, display.Safe(f.Name()))
	if f.Offset != 0 {
		line += fmt.Sprintf(" +%d", f.Offset)
	}
	if f.File != "" {
		line += "\t" + place(f)
	}
	return line + "\n"
}
