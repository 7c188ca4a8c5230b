package stackcollect

import "math"

// Stats counts objects and the bytes that the heap spent on them.
type Stats struct{ Allocs, Frees, AllocBytes, FreeBytes int64 }

// LiveObjects returns how many objects were allocated and not freed.
func (s Stats) LiveObjects() int64 { return s.Allocs - s.Frees }

// LiveBytes returns how many bytes were allocated and not freed.
func (s Stats) LiveBytes() int64 { return s.AllocBytes - s.FreeBytes }

// Add adds other to s.
func (s *Stats) Add(other Stats) { s.add(other, 1) }

func (s *Stats) add(other Stats, sign int64) {
	s.Allocs += sign * other.Allocs
	s.Frees += sign * other.Frees
	s.AllocBytes += sign * other.AllocBytes
	s.FreeBytes += sign * other.FreeBytes
}

// Usage is an amount of memory at one moment.
type Usage struct{ Objects, Bytes int64 }

func (u *Usage) add(other Usage, sign int64) {
	u.Objects += sign * other.Objects
	u.Bytes += sign * other.Bytes
}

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
	return [LifetimeBuckets]string{"0", "1", "2-3", "4-7", "8-15", "16-31", "32-63", "64+"}[bucket]
}

// MeanAge returns the mean age of the freed objects, or 0 if there are none.
func (l Lifetimes) MeanAge() float64 {
	var freed int64
	for _, n := range l.Freed {
		freed += n
	}
	if freed == 0 {
		return 0
	}
	return float64(l.AgeSum) / float64(freed)
}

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
}

// Add adds other to s.
func (s *Sum) Add(other Sum) { s.add(&other, 1) }

func (s *Sum) add(other *Sum, sign int64) {
	s.Stats.add(other.Stats, sign)
	s.Peak.add(other.Peak, sign)
	for i, n := range other.Lifetimes.Freed {
		s.Lifetimes.Freed[i] += sign * n
	}
	s.Lifetimes.AgeSum += sign * other.Lifetimes.AgeSum
	// A difference is as uncertain as a sum.
	s.Sampling.Samples += other.Sampling.Samples
	s.Sampling.AllocVariance += other.Sampling.AllocVariance
	s.Sampling.LiveVariance += other.Sampling.LiveVariance
}
