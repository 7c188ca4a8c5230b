package dump

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// Text writes a TOTAL line, how the profile was recorded, the process's account, the
// caveats, and then each stack, leaf first. Fields are separated by tabs. CurrentSize is live
// bytes, RecentSize is what no GC has judged yet, and sizes are
// plain numbers unless [FormatSize] is given.
func Text(w io.Writer, opts ...Option) Dumper { return newFormat("text", writeText, w, opts) }

// textWriter builds each line in one buffer: fmt would allocate for every figure.
type textWriter struct {
	*config
	x      *index.Index
	line   []byte
	labels map[*index.Attributes]string
}

func writeText(w *bufio.Writer, x *index.Index, c *config) error {
	if c.limit > 0 || c.value != index.InuseSpace {
		x = x.Top(c.limit, c.value)
	}
	x = x.Ranked()
	t := textWriter{config: c, x: x, line: []byte("TOTAL"), labels: map[*index.Attributes]string{}}
	t.figures(totalOf(x))
	fmt.Fprintf(w, "%s\n%s\n%s", t.line, strings.Join(origin(x), "\t"), c.processLine(viewOf(&x.Process), "\t"))
	for _, caveat := range c.caveats(x) {
		fmt.Fprintf(w, "Note: %s\n", caveat)
	}
	frameLine := byFrame(x, frameLine)
	for i, e := range x.Entries() {
		t.line = strconv.AppendInt(append(t.line[:0], "\nSTACK #"...), int64(i+1), 10)
		t.line = append(append(t.line, ": "...), t.tag(e.Tag)...)
		sum := x.Sum(e)
		t.figures(sum)
		t.attributes(e.Attributes)
		t.details(sum)
		t.line = append(t.line, '\n')
		_, _ = w.Write(t.line)
		for _, frame := range e.Stack {
			_, _ = w.WriteString(frameLine(frame))
		}
	}
	return nil
}

func (t *textWriter) tag(tag string) string {
	if t.formatTag != nil {
		return display.Safe(t.formatTag(tag))
	}
	return display.Safe(cmp.Or(tag, index.NoneName))
}

func (t *textWriter) field(name, text string) {
	t.line = append(append(append(append(t.line, '\t'), name...), ": "...), text...)
}

func (t *textWriter) count(name string, n int64) {
	t.field(name, "")
	t.line = strconv.AppendInt(t.line, n, 10)
}

func (t *textWriter) bytes(name string, n int64) {
	if t.formatSize != nil {
		t.field(name, t.size(n))
	} else {
		t.count(name, n)
	}
}

func (t *textWriter) figures(s index.Sum) {
	t.count("Allocs", s.Allocs)
	t.count("Frees", s.Frees)
	t.bytes("CurrentSize", s.LiveBytes())
	t.bytes("AllocSize", s.AllocBytes)
	if t.x.HasPeak {
		t.bytes("PeakSize", s.Peak.Bytes)
	}
	if s.RecentBytes != 0 {
		t.bytes("RecentSize", s.RecentBytes)
	}
}

func (t *textWriter) attributes(a *index.Attributes) {
	fieldIf := func(holds bool, name, value string) {
		if holds {
			t.field(name, value)
		}
	}
	fieldIf(a.Type != "", "Type", display.Safe(a.Type))
	if len(a.Labels) > 0 {
		if t.labels[a] == "" {
			t.labels[a] = labelText(a)
		}
		t.field("Labels", t.labels[a])
	}
	if a.Holder != nil {
		t.field("HeldBy", display.Safe(a.Holder.Describe()))
	}
	fieldIf(a.OffHeap, "Memory", "off-heap")
	fieldIf(a.Truncated, "Stack", "cut")
	fieldIf(a.Overflow, "Stack", "overflow")
}

// labelText returns labels as "a=1, b=2", safe to print.
func labelText(a *index.Attributes) string {
	var pairs []string
	for pair := range slices.Chunk(a.LabelPairs(), 2) {
		pairs = append(pairs, pair[0]+"="+pair[1])
	}
	return display.Safe(strings.Join(pairs, ", "))
}

func (t *textWriter) details(s index.Sum) {
	if allocError := standardError(index.AllocSpace, s); allocError > 0 {
		t.count("Samples", s.Sampling.Samples)
		t.bytes("CurrentError", standardError(index.InuseSpace, s))
		t.bytes("AllocError", allocError)
	}
	if !t.x.HasPeak || s.Lifetimes == (index.Lifetimes{}) {
		return
	}
	t.field("MeanAge", "")
	t.line = append(strconv.AppendFloat(t.line, s.Lifetimes.MeanAge(), 'f', 1, 64), "\tFreedByAge:"...)
	for bucket, n := range s.Lifetimes.Freed {
		if n != 0 {
			t.line = append(append(append(t.line, ' '), index.LifetimeLabels[bucket]...), '=')
			t.line = strconv.AppendInt(t.line, n, 10)
		}
	}
}

func frameLine(f *index.Frame) string {
	line := fmt.Sprintf("%016X\t%s", f.PC, display.Safe(f.Name()))
	if f.Offset != 0 {
		line += fmt.Sprintf(" +%d", f.Offset)
	}
	if f.File != "" {
		line += "\t" + place(f)
	}
	return line + "\n"
}
