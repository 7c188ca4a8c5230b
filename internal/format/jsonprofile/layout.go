// Package jsonprofile writes and reads allocprof's own JSON format, which holds
// a [stackcollect.Profile] without loss.
//
// A file is one object, whose first keys are "format" (always "allocprof") and
// "version". Each distinct frame is listed once in "frames", and the stack of
// each of the "entries" is a list of indexes into it, leaf first.
package jsonprofile

import (
	"time"

	"github.com/allocprof/allocprof/stackcollect"
)

const (
	formatName = "allocprof"
	// version changes when a reader of the last one would misread a file. New
	// keys alone do not change it, since readers skip those they do not know.
	version = 1
)

// header is all of a file but its lists. The file has types of its own, so that
// renaming a field of the model cannot change the format.
type header struct {
	Format          string        `json:"format"`
	Version         int           `json:"version"`
	Engine          text          `json:"engine,omitempty"`
	Rate            int           `json:"rate"`
	Start           time.Time     `json:"start,omitzero"`
	Duration        time.Duration `json:"duration_ns,omitempty"`
	Total           stats         `json:"total"`
	Omitted         int           `json:"omitted,omitempty"`
	HasPeak         bool          `json:"has_peak,omitempty"`
	Peak            usage         `json:"peak,omitzero"`
	PeakTime        time.Time     `json:"peak_time,omitzero"`
	LiveIsNet       bool          `json:"live_is_net,omitempty"`
	AsOfLastGC      bool          `json:"as_of_last_gc,omitempty"`
	IsDiff          bool          `json:"is_diff,omitempty"`
	UnplacedObjects int64         `json:"unplaced_objects,omitempty"`
}

type stats struct {
	Allocs     int64 `json:"allocs"`
	Frees      int64 `json:"frees"`
	AllocBytes int64 `json:"alloc_bytes"`
	FreeBytes  int64 `json:"free_bytes"`
}

type usage struct {
	Objects int64 `json:"objects"`
	Bytes   int64 `json:"bytes"`
}

type lifetimes struct {
	Freed  [stackcollect.LifetimeBuckets]int64 `json:"freed_by_age"`
	AgeSum int64                               `json:"age_sum"`
}

type sampling struct {
	Samples       int64   `json:"samples"`
	AllocVariance float64 `json:"alloc_variance,omitempty"`
	LiveVariance  float64 `json:"live_variance,omitempty"`
}

type mapping struct {
	Start   address `json:"start"`
	Limit   address `json:"limit"`
	Offset  address `json:"offset"`
	File    text    `json:"file,omitempty"`
	BuildID text    `json:"build_id,omitempty"`
}

type frame struct {
	PC       address `json:"pc,omitempty"`
	Function text    `json:"function,omitempty"`
	File     text    `json:"file,omitempty"`
	Line     int     `json:"line,omitempty"`
	Offset   uint32  `json:"offset,omitempty"`
	Inlined  bool    `json:"inlined,omitempty"`
}

// label is a pair in a list, since a key of a JSON object could not be [text].
type label struct {
	Key   text `json:"key"`
	Value text `json:"value"`
}

type entry struct {
	stats
	Stack     []uint32  `json:"stack"`
	Type      text      `json:"type,omitempty"`
	Tag       text      `json:"tag,omitempty"`
	Labels    []label   `json:"labels,omitempty"`
	Peak      usage     `json:"peak,omitzero"`
	Lifetimes lifetimes `json:"lifetimes,omitzero"`
	Sampling  sampling  `json:"sampling,omitzero"`
	Truncated bool      `json:"truncated,omitempty"`
	OffHeap   bool      `json:"off_heap,omitempty"`
	Overflow  bool      `json:"overflow,omitempty"`
}
