package dump

import (
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/frametable"
	"github.com/allocprof/allocprof/stackcollect"
)

// report is what report/model.js reads. It holds a list for each fact, indexed by
// entry, which is several times smaller and quicker to parse than a list of entries.
type report struct {
	Program string   `json:"program"`
	Facts   []string `json:"facts"`
	Notes   []string `json:"notes,omitempty"`
	Value   string   `json:"value"`
	HasPeak bool     `json:"hasPeak"`
	IsDiff  bool     `json:"isDiff"`
	Ages    []string `json:"ages"`

	Functions     []string `json:"functions,omitempty"`
	FrameFunction []int    `json:"frameFunction,omitempty"`
	FramePlace    []string `json:"framePlace,omitempty"`
	// Stacks holds, for each entry in turn, how many frames from the root it
	// shares with the one before, how many follow, and the numbers of those.
	Stacks []int32 `json:"stacks,omitempty"`

	Count   int         `json:"count"`
	Omitted int         `json:"omitted"` // the entry that stands for what Top left out, or -1
	Types   reportNames `json:"types"`
	Tags    reportNames `json:"tags"`
	Memory  reportNames `json:"memory"`
	Labels  reportNames `json:"labels"` // each name is a set: lines of key, tab, value

	// Figures leaves out a list that is all zeros.
	Figures map[string][]float64 `json:"figures"`
}

// reportNames gives each entry one of a few names.
type reportNames struct {
	Names []string `json:"names,omitempty"`
	Of    []int    `json:"of,omitempty"`
}

type reportEntry struct {
	*stackcollect.Entry
	frames  []int32 // root first
	omitted bool
}

func newReport(p *stackcollect.Profile, c *config) *report {
	r := &report{Facts: origin(p), Notes: caveats(p), Value: c.value.String(), HasPeak: p.HasPeak, IsDiff: p.IsDiff}
	if len(p.Mappings) > 0 {
		_, file := filepath.Split(p.Mappings[0].File)
		r.Program = display.Safe(file)
	}
	if !p.Start.IsZero() {
		r.Facts = append(r.Facts, "Start: "+p.Start.UTC().Format(time.DateTime)+" UTC")
	}
	for bucket := range stackcollect.LifetimeBuckets {
		r.Ages = append(r.Ages, stackcollect.LifetimeLabel(bucket))
	}
	entries := r.addStacks(p)
	r.Count, r.Omitted = len(entries), slices.IndexFunc(entries, func(e reportEntry) bool { return e.omitted })
	r.addNames(entries)
	r.addFigures(entries)
	return r
}

// addStacks returns the entries in the order in which it wrote their stacks.
func (r *report) addStacks(p *stackcollect.Profile) []reportEntry {
	var frames frametable.Table
	entries := make([]reportEntry, 0, len(p.Entries)+1)
	for i, e := range everyEntry(p) {
		stack := shownStack(e)
		numbers := make([]int32, 0, len(stack)+1)
		if e.Truncated {
			numbers = append(numbers, int32(frames.Number(&stackcollect.Frame{Function: cutName})))
		}
		for depth := len(stack) - 1; depth >= 0; depth-- {
			numbers = append(numbers, int32(frames.Number(&stack[depth])))
		}
		entries = append(entries, reportEntry{e, numbers, i >= len(p.Entries)})
	}
	slices.SortStableFunc(entries, func(a, b reportEntry) int { return slices.Compare(a.frames, b.frames) })
	var last []int32
	for _, e := range entries {
		shared := 0
		for shared < min(len(last), len(e.frames)) && last[shared] == e.frames[shared] {
			shared++
		}
		r.Stacks = append(append(r.Stacks, int32(shared), int32(len(e.frames)-shared)), e.frames[shared:]...)
		last = e.frames
	}
	var functions numbering
	for _, f := range frames.Frames {
		r.FrameFunction = append(r.FrameFunction, functions.of(display.Safe(f.Name())))
		r.FramePlace = append(r.FramePlace, place(f))
	}
	r.Functions = functions.texts
	return entries
}

func (r *report) addNames(entries []reportEntry) {
	column := func(name func(*stackcollect.Entry) string) reportNames {
		var names numbering
		of := make([]int, len(entries))
		for i, e := range entries {
			switch {
			case e.omitted:
				of[i] = names.of(omittedName)
			case e.Overflow:
				of[i] = names.of(overflowName)
			default:
				of[i] = names.of(name(e.Entry))
			}
		}
		return reportNames{names.texts, of}
	}
	r.Types = column(func(e *stackcollect.Entry) string { return display.Safe(cmp.Or(e.Type, unknownName)) })
	r.Tags = column(func(e *stackcollect.Entry) string { return display.Safe(cmp.Or(e.Tag, noneName)) })
	r.Memory = column(func(e *stackcollect.Entry) string {
		if e.OffHeap {
			return "off-heap"
		}
		return "Go heap"
	})
	// No name holds a raw tab or newline once it is safe, so these keep sets apart.
	r.Labels = column(func(e *stackcollect.Entry) string {
		if len(e.Labels) == 0 {
			return noneName
		}
		var set strings.Builder
		for _, key := range slices.Sorted(maps.Keys(e.Labels)) {
			set.WriteString(display.Safe(key) + "\t" + display.Safe(e.Labels[key]) + "\n")
		}
		return set.String()
	})
}

func (r *report) addFigures(entries []reportEntry) {
	r.Figures = map[string][]float64{}
	add := func(name string, figure func(*stackcollect.Entry) float64) {
		if slices.ContainsFunc(entries, func(e reportEntry) bool { return figure(e.Entry) != 0 }) {
			column := make([]float64, len(entries))
			for i, e := range entries {
				column[i] = figure(e.Entry)
			}
			r.Figures[name] = column
		}
	}
	// The page works out what is live.
	add("alloc_space", func(e *stackcollect.Entry) float64 { return float64(e.AllocBytes) })
	add("alloc_objects", func(e *stackcollect.Entry) float64 { return float64(e.Allocs) })
	add("free_space", func(e *stackcollect.Entry) float64 { return float64(e.FreeBytes) })
	add("free_objects", func(e *stackcollect.Entry) float64 { return float64(e.Frees) })
	add("samples", func(e *stackcollect.Entry) float64 { return float64(e.Sampling.Samples) })
	add("alloc_variance", func(e *stackcollect.Entry) float64 { return math.Round(e.Sampling.AllocVariance) })
	add("inuse_variance", func(e *stackcollect.Entry) float64 { return math.Round(e.Sampling.LiveVariance) })
	if !r.HasPeak {
		return
	}
	add("peak_space", func(e *stackcollect.Entry) float64 { return float64(e.Peak.Bytes) })
	add("peak_objects", func(e *stackcollect.Entry) float64 { return float64(e.Peak.Objects) })
	add("age_sum", func(e *stackcollect.Entry) float64 { return float64(e.Lifetimes.AgeSum) })
	for bucket, age := range r.Ages {
		add("age_"+age, func(e *stackcollect.Entry) float64 { return float64(e.Lifetimes.Freed[bucket]) })
	}
}
