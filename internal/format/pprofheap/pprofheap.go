// Package pprofheap reads heap profiles in pprof's protobuf format, from any
// program. It restores what allocprof puts in labels and comments.
package pprofheap

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"github.com/ianlancetaylor/demangle"

	"github.com/allocprof/allocprof/internal/format"
	"github.com/allocprof/allocprof/internal/format/pproflabel"
	"github.com/allocprof/allocprof/stackcollect"
)

// A location lists its inlined calls once, however many samples use it, and the
// model repeats them. These bound that growth, so that memory follows the input.
const (
	framesPerLocation = 16
	spareFrames       = 1 << 20
)

// maxNameBits cuts a demangled name at 4 KiB: a short one can expand without end.
const maxNameBits = 12

// Convert turns what Decode returned into the model. Samples that differ only in
// the size of their objects become one entry. It may change in.
//
// It also returns the figure to show: the one that wanted names, which may be a
// sample type of the file's, or the file's own choice if wanted is empty.
func Convert(in *profile.Profile, wanted string) (*stackcollect.Profile, stackcollect.Value, error) {
	columns, value, err := columnsOf(in, wanted)
	if err != nil {
		return nil, 0, err
	}
	// C++ profilers leave it to the reader to demangle, and to drop their allocator.
	for _, f := range in.Function {
		if f.Name = cmp.Or(f.Name, f.SystemName); strings.HasPrefix(f.Name, "_Z") {
			f.Name = demangle.Filter(f.Name, demangle.NoParams, demangle.MaxLength(maxNameBits))
		}
	}
	if err := in.RemoveUninteresting(); err != nil {
		return nil, 0, err
	}
	c := converter{columns: columns, ours: writtenByUs(in.Comments), frameBudget: spareFrames, texts: map[string]uint64{}}
	c.describe(in)
	c.indexLocations(in.Location)
	c.Expect(len(in.Sample))
	for i, s := range in.Sample {
		if err := c.add(s); err != nil {
			return nil, 0, fmt.Errorf("sample %d: %w", i+1, err)
		}
	}
	p := c.Finish()
	if c.ours {
		restoreFacts(p, in.Comments)
		addNotes(p, in.Comments)
	} else {
		c.inferKind(p)
		foldComments(p, in.Comments)
	}
	return p, value, nil
}

type converter struct {
	format.Builder
	columns     columns
	ours        bool
	frames      [][]stackcollect.Frame // by location id
	frameBudget int
	key         []byte
	texts       map[string]uint64

	liveExceedsAllocated bool // in some sample
}

func (c *converter) describe(in *profile.Profile) {
	p := &c.Profile
	p.Notes = c.columns.notes()
	p.HasPeak = c.columns.has(stackcollect.PeakSpace)
	p.Duration = time.Duration(max(in.DurationNanos, 0))
	if !c.ours {
		p.Engine = "pprof"
	}
	if in.TimeNanos != 0 {
		p.Start = time.Unix(0, in.TimeNanos)
	}
	if in.PeriodType != nil && in.PeriodType.Unit == "bytes" && in.Period > 0 && in.Period <= math.MaxInt32 {
		p.Rate = int(in.Period)
	}
	for _, m := range in.Mapping {
		if m.Start < m.Limit || m.File != "" {
			p.Mappings = append(p.Mappings, stackcollect.Mapping{Start: m.Start, Limit: m.Limit, Offset: m.Offset, File: m.File, BuildID: m.BuildID})
		}
	}
}

const intervalNote = "Allocations are those of one interval, and live memory is all that was in use at its end: frees are only the difference, and may be negative."

// inferKind says what the figures of another tool's file cover, which the format
// has no field for. Only a diff has negative values. Only allocations that start
// anew in each file, as godeltaprof's do, can be less than what is live. Failing
// both, Go gives a duration only to the change over ?seconds=N.
func (c *converter) inferKind(p *stackcollect.Profile) {
	switch {
	case p.IsDiff:
	case c.liveExceedsAllocated:
		p.Notes = append(p.Notes, intervalNote)
	case p.Duration > 0 && c.columns.areGos():
		p.IsDiff = true
	}
}

// indexLocations renumbers locations from 0, so that a slice can find them.
func (c *converter) indexLocations(locations []*profile.Location) {
	c.frames = make([][]stackcollect.Frame, len(locations))
	for id, l := range locations {
		l.ID = uint64(id)
		frames := make([]stackcollect.Frame, max(len(l.Line), 1))
		frames[0].PC = l.Address
		for i, line := range l.Line {
			frames[i] = stackcollect.Frame{PC: l.Address, Line: int(line.Line), Inlined: i < len(l.Line)-1}
			if f := line.Function; f != nil {
				frames[i].Function, frames[i].File = f.Name, f.Filename
			}
		}
		c.frames[id] = frames
	}
}

func (c *converter) add(s *profile.Sample) error {
	sum := c.columns.sum(s.Value)
	// Go rounds each of the four figures in a change over ?seconds=N on its own.
	const rounding = 2
	c.liveExceedsAllocated = c.liveExceedsAllocated || min(sum.Frees, sum.FreeBytes) < -rounding
	if min(sum.Allocs, sum.AllocBytes, sum.LiveObjects(), sum.LiveBytes()) < 0 {
		c.Profile.IsDiff = true
	} else if sizes := s.NumLabel[pproflabel.Bytes]; len(sizes) == 1 && !c.ours && c.Profile.Duration == 0 {
		// Our own size is a mean, and a delta's samples are not all in it.
		sum.Sampling = samplingOf(sum.Stats, sizes[0], c.Profile.Rate)
	}

	locations, stackLabel := s.Location, label(s, pproflabel.Stack)
	if root := len(locations) - 1; c.ours && root >= 0 && (stackLabel == pproflabel.Overflow || root == 0 && c.frames[locations[0].ID][0] == noStack) {
		locations = locations[:root] // it only says what is missing
	}
	c.key = binary.AppendUvarint(c.key[:0], uint64(len(locations)))
	depth := 0
	for _, l := range locations {
		c.key = binary.AppendUvarint(c.key, l.ID)
		depth += len(c.frames[l.ID])
		if c.frameBudget += framesPerLocation - len(c.frames[l.ID]); c.frameBudget < 0 {
			return fmt.Errorf("stacks average more than the limit of %d inlined calls a location", framesPerLocation)
		}
	}
	if len(s.Label) > 0 {
		for _, key := range slices.Sorted(maps.Keys(s.Label)) {
			c.appendToKey(key)
			c.appendToKey(label(s, key))
		}
	}
	e, err := c.Add(string(c.key), depth, sum)
	if e == nil {
		return err
	}
	stack := e.Stack
	for _, l := range locations {
		stack = stack[copy(stack, c.frames[l.ID]):]
	}
	restoreLabels(e, s)
	return nil
}

// noStack is what dump.Pprof writes for an entry that has none.
var noStack = stackcollect.Frame{Function: "(unknown)"}

// appendToKey numbers the text: one long label may be on any number of samples.
func (c *converter) appendToKey(text string) {
	n, known := c.texts[text]
	if !known {
		n = uint64(len(c.texts))
		c.texts[text] = n
	}
	c.key = binary.AppendUvarint(c.key, n)
}

// label returns a label's value, or the first if the sample has several.
func label(s *profile.Sample, key string) string {
	if values := s.Label[key]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func restoreLabels(e *stackcollect.Entry, s *profile.Sample) {
	for key := range s.Label {
		switch value := label(s, key); {
		case key == pproflabel.Type:
			e.Type = value
		case key == pproflabel.Tag:
			e.Tag = value
		case key == pproflabel.Memory && value == pproflabel.OffHeap:
			e.OffHeap = true
		case key == pproflabel.Stack && value == pproflabel.Cut:
			e.Truncated = true
		case key == pproflabel.Stack && value == pproflabel.Overflow:
			e.Overflow = true
		case key == pproflabel.Stack && value == pproflabel.Omitted:
			// Its one frame says so.
		default:
			if e.Labels == nil {
				e.Labels = map[string]string{}
			}
			e.Labels[pproflabel.Unescape(key)] = value
		}
	}
}

// samplingOf works back from scaled figures to the samples behind them, which is
// possible because all objects of one of Go's samples have the same size.
func samplingOf(s stackcollect.Stats, size int64, rate int) stackcollect.Sampling {
	if rate <= 1 || size <= 0 {
		return stackcollect.Sampling{}
	}
	bytesPerSample := float64(size) / -math.Expm1(-float64(size)/float64(rate))
	samples := func(bytes int64) int64 { return int64(math.Round(float64(bytes) / bytesPerSample)) }
	allocs := samples(s.AllocBytes)
	return stackcollect.Observed{Size: size, Rate: rate, Allocs: allocs, Frees: allocs - samples(s.LiveBytes())}.Estimate().Sampling
}
