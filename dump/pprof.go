package dump

import (
	"bufio"
	"compress/gzip"
	"io"
	"math"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/internal/pproflabel"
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
func Pprof(w io.Writer, opts ...Option) Dumper { return newFormat("pprof", writePprof, w, opts) }

func writePprof(w *bufio.Writer, p *stackcollect.Profile, c *config) error {
	withPeak := p.HasPeak && (c.peakTypes || isPeak(c.value))
	out := pprofHeader(p, withPeak, c.value)
	locations := newPprofLocations(out, p.Mappings)
	labels := pprofLabels{byIdentity: map[pprofIdentity]map[string][]string{}, bySize: map[int64]map[string][]int64{}}

	entries := everyEntry(p)
	samples := make([]profile.Sample, len(entries))
	values := make([]int64, 0, len(entries)*len(out.SampleType))
	out.Sample = make([]*profile.Sample, len(entries))
	for i, e := range entries {
		start := len(values)
		values = append(values, e.Allocs, e.AllocBytes, e.LiveObjects(), e.LiveBytes())
		if withPeak {
			values = append(append(values, e.Peak.Objects, e.Peak.Bytes), e.Lifetimes.Freed[:]...)
		}
		s := &samples[i]
		s.Value, s.Location = values[start:], locations.of(shownStack(e))
		s.Label, s.NumLabel = labels.text(e, i >= len(p.Entries)), labels.size(e)
		out.Sample[i] = s
	}

	// Profile.Write would use the default level, which is several times slower.
	zipped, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
	if err != nil {
		return err
	}
	if err := out.WriteUncompressed(zipped); err != nil {
		return err
	}
	return zipped.Close()
}

func pprofHeader(p *stackcollect.Profile, withPeak bool, first stackcollect.Value) *profile.Profile {
	out := &profile.Profile{
		PeriodType: &profile.ValueType{Type: "space", Unit: "bytes"},
		Period:     int64(p.Rate),
		Comments:   append([]string{strings.Join(origin(p), ", ")}, caveats(p)...),
	}
	if !p.Start.IsZero() {
		out.TimeNanos = p.Start.UnixNano()
	}
	// A duration tells Parca that every value is a delta, the live ones too.
	if p.IsDiff {
		out.DurationNanos = p.Duration.Nanoseconds()
	}
	values := []stackcollect.Value{stackcollect.AllocObjects, stackcollect.AllocSpace, stackcollect.InuseObjects, stackcollect.InuseSpace}
	if withPeak {
		values = append(values, stackcollect.PeakObjects, stackcollect.PeakSpace)
		out.DefaultSampleType = stackcollect.InuseSpace.String() // or pprof opens the last
	}
	for _, v := range values {
		unit := "count"
		if v.IsBytes() {
			unit = "bytes"
		}
		out.SampleType = append(out.SampleType, &profile.ValueType{Type: v.String(), Unit: unit})
		if v == first && v != stackcollect.InuseSpace {
			out.DefaultSampleType = v.String()
		}
	}
	if withPeak {
		for bucket := range stackcollect.LifetimeBuckets {
			out.SampleType = append(out.SampleType, &profile.ValueType{Type: "freed_age_" + stackcollect.LifetimeLabel(bucket), Unit: "count"})
		}
	}
	return out
}

// pprofLabels shares label maps between samples, which mostly repeat them.
type pprofLabels struct {
	byIdentity map[pprofIdentity]map[string][]string
	bySize     map[int64]map[string][]int64
}

type pprofIdentity struct{ typeName, tag, memory, stack string }

func (l *pprofLabels) text(e *stackcollect.Entry, omitted bool) map[string][]string {
	id := pprofIdentity{typeName: e.Type, tag: e.Tag}
	if e.OffHeap {
		id.memory = pproflabel.OffHeap
	}
	switch {
	case omitted:
		id.stack = pproflabel.Omitted
	case e.Overflow:
		id.stack = pproflabel.Overflow
	case e.Truncated:
		id.stack = pproflabel.Cut
	}
	shared := len(e.Labels) == 0
	if labels, known := l.byIdentity[id]; known && shared {
		return labels
	}
	labels := map[string][]string{}
	set := func(key, value string) {
		if value != "" {
			labels[protoText(key)] = []string{protoText(value)}
		}
	}
	set(pproflabel.Type, id.typeName)
	set(pproflabel.Tag, id.tag)
	set(pproflabel.Memory, id.memory)
	set(pproflabel.Stack, id.stack)
	for key, value := range e.Labels {
		set(pproflabel.Escape(key), value)
	}
	if shared {
		l.byIdentity[id] = labels
	}
	return labels
}

func (l *pprofLabels) size(e *stackcollect.Entry) map[string][]int64 {
	objects, bytes := e.Allocs, e.AllocBytes
	if objects == 0 {
		objects, bytes = e.LiveObjects(), e.LiveBytes()
	}
	if objects == 0 {
		return nil
	}
	size := int64(math.Round(float64(bytes) / float64(objects)))
	if size > 0 && l.bySize[size] == nil {
		l.bySize[size] = map[string][]int64{pproflabel.Bytes: {size}}
	}
	return l.bySize[size]
}

// protoText makes text valid UTF-8, without which strict protobuf readers refuse
// the whole profile.
func protoText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
