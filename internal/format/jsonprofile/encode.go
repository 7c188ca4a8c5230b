package jsonprofile

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/allocprof/allocprof/internal/frametable"
	"github.com/allocprof/allocprof/stackcollect"
)

// Encode writes p, one entry or frame to a line. If JSON cannot hold p, it says
// so before writing anything.
func Encode(to io.Writer, p *stackcollect.Profile) error {
	for i := range p.Entries {
		if s := p.Entries[i].Sampling; !finite(s.AllocVariance) || !finite(s.LiveVariance) {
			return fmt.Errorf("the variance of entry %d is not a finite number", i+1)
		}
	}
	head, err := json.Marshal(encodeHeader(p))
	if err != nil {
		return err
	}
	w := bufio.NewWriter(to) // keeps the first error for Flush
	_, _ = w.Write(head[:len(head)-len("}")])
	if err := writeList(w, "notes", p.Notes, func(note *string) text { return text(*note) }); err != nil {
		return err
	}
	if err := writeList(w, "mappings", p.Mappings, encodeMapping); err != nil {
		return err
	}
	var frames frametable.Table
	if err := writeList(w, "entries", p.Entries, func(e *stackcollect.Entry) entry { return encodeEntry(e, &frames) }); err != nil {
		return err
	}
	if err := writeList(w, "frames", frames.Frames, encodeFrame); err != nil {
		return err
	}
	_, _ = w.WriteString("}\n")
	return w.Flush()
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func writeList[Model, Stored any](w *bufio.Writer, key string, items []Model, encode func(*Model) Stored) error {
	fmt.Fprintf(w, ",\n%q:[", key)
	separator := "\n"
	for i := range items {
		line, err := json.Marshal(encode(&items[i]))
		if err != nil {
			return err
		}
		_, _ = w.WriteString(separator)
		_, _ = w.Write(line)
		separator = ",\n"
	}
	return w.WriteByte(']')
}

func encodeHeader(p *stackcollect.Profile) header {
	return header{
		Format: formatName, Version: version,
		Engine: text(p.Engine), Rate: p.Rate, Start: p.Start.UTC(), Duration: p.Duration,
		Total: stats(p.Total), Omitted: p.Omitted,
		HasPeak: p.HasPeak, Peak: usage(p.Peak), PeakTime: p.PeakTime.UTC(),
		LiveIsNet: p.LiveIsNet, AsOfLastGC: p.AsOfLastGC, IsDiff: p.IsDiff,
		UnplacedObjects: p.UnplacedObjects,
	}
}

func encodeMapping(m *stackcollect.Mapping) mapping {
	return mapping{address(m.Start), address(m.Limit), address(m.Offset), text(m.File), text(m.BuildID)}
}

func encodeFrame(f *stackcollect.Frame) frame {
	return frame{address(f.PC), text(f.Function), text(f.File), f.Line, f.Offset, f.Inlined}
}

func encodeEntry(e *stackcollect.Entry, frames *frametable.Table) entry {
	stored := entry{
		stats: stats(e.Stats), Stack: make([]uint32, len(e.Stack)), Type: text(e.Type), Tag: text(e.Tag),
		Peak: usage(e.Peak), Lifetimes: lifetimes(e.Lifetimes), Sampling: sampling(e.Sampling),
		Truncated: e.Truncated, OffHeap: e.OffHeap, Overflow: e.Overflow,
	}
	for i := range e.Stack {
		stored.Stack[i] = uint32(frames.Number(&e.Stack[i]))
	}
	for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
		stored.Labels = append(stored.Labels, label{text(key), text(e.Labels[key])})
	}
	return stored
}
