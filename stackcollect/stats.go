package stackcollect

import (
	"math"

	"github.com/allocprof/allocprof/internal/index"
)

// Stats counts objects and the bytes that the heap spent on them.
//
// Frees and FreeBytes are all that is not live. Where no GC was forced, that
// includes the recent objects, which no GC has judged yet: [Entry.Recent] says
// how many those are, and [FreeSpace] leaves them out.
type Stats struct{ Allocs, Frees, AllocBytes, FreeBytes int64 }

// LiveObjects returns how many objects the last GC found reachable.
func (s Stats) LiveObjects() int64 { return s.Allocs - s.Frees }

// LiveBytes returns how many bytes the last GC found reachable.
func (s Stats) LiveBytes() int64 { return s.AllocBytes - s.FreeBytes }

// Add adds other to s.
func (s *Stats) Add(other Stats) {
	*s = Stats{s.Allocs + other.Allocs, s.Frees + other.Frees, s.AllocBytes + other.AllocBytes, s.FreeBytes + other.FreeBytes}
}

// Usage is an amount of memory at one moment.
type Usage struct{ Objects, Bytes int64 }

// LifetimeBuckets is the number of buckets in [Lifetimes].
const LifetimeBuckets = 8

// Lifetimes is a histogram of freed objects by age. Age is the number of
// collections that an object survived, since only a collection can tell that
// it has died. Objects that still live are not in it: see [Stats.LiveObjects].
type Lifetimes struct {
	// Freed counts objects of age 0, 1, 2-3, 4-7, 8-15, 16-31, 32-63 and 64+.
	Freed  [LifetimeBuckets]int64
	AgeSum int64 // the ages of all of them, added up
}

// LifetimeLabel names the ages in a bucket of [Lifetimes], such as "4-7".
// It returns "" if there is no such bucket.
func LifetimeLabel(bucket int) string {
	if bucket < 0 || bucket >= LifetimeBuckets {
		return ""
	}
	return index.LifetimeLabels[bucket]
}

// MeanAge returns the mean age of the freed objects, or 0 if there are none.
func (l Lifetimes) MeanAge() float64 { return index.Lifetimes(l).MeanAge() }

// Sampling says how far an estimate can be trusted. The variances are in bytes
// squared, and are 0 where every allocation was recorded.
type Sampling struct {
	Samples       int64 // the allocations actually seen; 0 if unknown
	AllocVariance float64
	LiveVariance  float64
}

// AllocError returns the standard error of the allocated bytes.
func (s Sampling) AllocError() float64 { return math.Sqrt(s.AllocVariance) }

// LiveError returns the standard error of the live bytes.
func (s Sampling) LiveError() float64 { return math.Sqrt(s.LiveVariance) }

// Sum is the figures of any number of entries, added up.
type Sum struct {
	Stats
	Peak      Usage
	Lifetimes Lifetimes
	Sampling  Sampling
	Recent    Usage
}

// Add adds other to s.
func (s *Sum) Add(other Sum) {
	sum := indexSum(*s)
	sum.Add(indexSum(other))
	*s = sumOf(sum)
}

// Observed is the raw count of sampled objects of one size, taken at one rate.
type Observed struct {
	Size          int64 // bytes in each object
	Rate          int   // mean bytes between samples; 1 or less means all
	Allocs, Frees int64
	PeakObjects   int64
	Lifetimes     Lifetimes
}

// Estimate scales samples up to what they stand for.
//
// At a mean interval of T bytes, an object of k bytes is sampled with
// probability p = 1 - exp(-k/T). A sample stands for 1/p objects and k/p bytes,
// and adds k²(1-p)/p² to the estimate of the variance. At T = 4096, p is 1.2 %
// for 48 bytes and 63 % for 4 KiB. Since p depends on the size, adding samples
// of several sizes before scaling them would be biased.
func (o Observed) Estimate() Sum {
	observed := index.Observed{Size: o.Size, Rate: o.Rate, Allocs: o.Allocs, Frees: o.Frees, PeakObjects: o.PeakObjects, Lifetimes: index.Lifetimes(o.Lifetimes)}
	return sumOf(observed.Estimate())
}
