package dump

import (
	"bufio"
	"compress/gzip"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/format/pproflabel"
	"github.com/allocprof/allocprof/stackcollect"
)

// Pprof writes a gzipped profile.proto with the four sample types of Go's own
// heap profile, and the profile's caveats as comments.
//
// Samples carry labels for pprof's -tagfocus and -tagroot: "type", "tag",
// "memory" (off-heap), "stack" (cut, overflow, or omitted for the one sample
// that stands for what Top left out), the numeric "bytes" (the mean size of an
// object), and the program's own pprof labels. One of those that has a name of
// ours is written with "user." before it, so that neither is lost.
func Pprof(w io.Writer, opts ...Option) Dumper {
	return pprofFormat{newFormat("pprof", writePprof, w, opts)}
}

// pprofWriter encodes samples as it goes. Building a profile.Profile first would
// cost the process being profiled several times the time and memory.
type pprofWriter struct {
	out       message      // not yet compressed
	zipped    *gzip.Writer // keeps the first error, for Close
	strings   numbering
	locations pprofLocations
	withPeak  bool

	sample, part message // reused
	labelKeys    []string
}

func writePprof(w *bufio.Writer, p *stackcollect.Profile, c *config) error {
	pw := newPprofWriter(w, p.HasPeak, c)
	for i, e := range everyEntry(p) {
		pw.addSample(e, pw.locations.number(shownStack(e)), i >= len(p.Entries))
	}
	return pw.finish(p, c)
}

func newPprofWriter(w io.Writer, hasPeak bool, c *config) *pprofWriter {
	zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for a bad level
	pw := &pprofWriter{zipped: zipped, withPeak: hasPeak && (c.peakTypes || isPeak(c.value))}
	pw.text("") // the table of strings must start with it
	return pw
}

// finish writes all that is not a sample: a message's fields may come in any order.
func (w *pprofWriter) finish(p *stackcollect.Profile, c *config) error {
	w.header(p, c.value)
	w.addLocations(p.Mappings)
	for _, text := range w.strings.texts {
		// Strict readers refuse a whole profile over one invalid string.
		w.out = w.out.nested(profileString, []byte(strings.ToValidUTF8(text, "\uFFFD")))
	}
	w.compress()
	return w.zipped.Close()
}

func (w *pprofWriter) compress() {
	_, _ = w.zipped.Write(w.out)
	w.out = w.out[:0]
}

func (w *pprofWriter) text(text string) uint64 { return uint64(w.strings.of(text)) }

func (w *pprofWriter) header(p *stackcollect.Profile, first stackcollect.Value) {
	valueType := func(field byte, name, unit string) {
		w.out = w.out.nested(field, message{}.number(valueTypeName, w.text(name)).number(valueTypeUnit, w.text(unit)))
	}
	values := []stackcollect.Value{stackcollect.AllocObjects, stackcollect.AllocSpace, stackcollect.InuseObjects, stackcollect.InuseSpace}
	if w.withPeak {
		values = append(values, stackcollect.PeakObjects, stackcollect.PeakSpace)
	}
	for _, v := range values {
		if v.IsBytes() {
			valueType(profileSampleType, v.String(), "bytes")
		} else {
			valueType(profileSampleType, v.String(), "count")
		}
	}
	if w.withPeak {
		for bucket := range stackcollect.LifetimeBuckets {
			valueType(profileSampleType, "freed_age_"+stackcollect.LifetimeLabel(bucket), "count")
		}
	}
	if !slices.Contains(values, first) {
		first = stackcollect.InuseSpace
	}
	// Without a default, as in Go's heap profile, pprof opens the last type.
	if w.withPeak || first != stackcollect.InuseSpace {
		w.out = w.out.number(profileDefault, w.text(first.String()))
	}
	valueType(profilePeriodType, "space", "bytes")
	w.out = w.out.number(profilePeriod, uint64(p.Rate))
	if !p.Start.IsZero() {
		w.out = w.out.number(profileTime, uint64(p.Start.UnixNano()))
	}
	// A duration tells Parca that every value is a delta, the live ones too.
	if p.IsDiff {
		w.out = w.out.number(profileDuration, uint64(p.Duration))
	}
	for _, comment := range append([]string{strings.Join(origin(p), ", ")}, caveats(p)...) {
		w.out = w.out.number(profileComment, w.text(comment))
	}
}

func (w *pprofWriter) addSample(e *stackcollect.Entry, stack []int32, omitted bool) {
	const chunk = 64 << 10
	w.part = w.locations.appendIDs(w.part[:0], stack)
	w.sample = w.sample[:0].nested(sampleLocations, w.part)

	w.part = appendNumbers(w.part[:0], e.Allocs, e.AllocBytes, e.LiveObjects(), e.LiveBytes())
	if w.withPeak {
		w.part = appendNumbers(appendNumbers(w.part, e.Peak.Objects, e.Peak.Bytes), e.Lifetimes.Freed[:]...)
	}
	w.sample = w.sample.nested(sampleValues, w.part)

	w.addLabels(e, omitted)
	if w.out = w.out.nested(profileSample, w.sample); len(w.out) >= chunk {
		w.compress()
	}
}

func appendNumbers(packed message, numbers ...int64) message {
	for _, n := range numbers {
		packed = binary.AppendUvarint(packed, uint64(n))
	}
	return packed
}

func (w *pprofWriter) addLabels(e *stackcollect.Entry, omitted bool) {
	if size := meanSize(e.Stats); size > 0 {
		w.addLabel(pproflabel.Bytes, labelNumber, uint64(size))
	}
	w.addTextLabel(pproflabel.Type, e.Type)
	w.addTextLabel(pproflabel.Tag, e.Tag)
	if e.OffHeap {
		w.addTextLabel(pproflabel.Memory, pproflabel.OffHeap)
	}
	switch {
	case omitted:
		w.addTextLabel(pproflabel.Stack, pproflabel.Omitted)
	case e.Overflow:
		w.addTextLabel(pproflabel.Stack, pproflabel.Overflow)
	case e.Truncated:
		w.addTextLabel(pproflabel.Stack, pproflabel.Cut)
	}
	if len(e.Labels) == 0 {
		return
	}
	w.labelKeys = w.labelKeys[:0]
	for key := range e.Labels {
		w.labelKeys = append(w.labelKeys, key)
	}
	slices.Sort(w.labelKeys)
	for _, key := range w.labelKeys {
		w.addTextLabel(pproflabel.Escape(key), e.Labels[key])
	}
}

func (w *pprofWriter) addTextLabel(key, value string) {
	if value != "" {
		w.addLabel(key, labelString, w.text(value))
	}
}

func (w *pprofWriter) addLabel(key string, field byte, value uint64) {
	w.part = w.part[:0].number(labelKey, w.text(key)).number(field, value)
	w.sample = w.sample.nested(sampleLabel, w.part)
}

func meanSize(s stackcollect.Stats) int64 {
	objects, bytes := s.Allocs, s.AllocBytes
	if objects == 0 {
		objects, bytes = s.LiveObjects(), s.LiveBytes()
	}
	if objects == 0 {
		return 0
	}
	return int64(math.Round(float64(bytes) / float64(objects)))
}
