package stackcollect

import "math"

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
	weight := sampleWeight(o.Size, o.Rate)
	size := float64(o.Size)
	scale := func(n int64) (objects, bytes int64) {
		if weight == 1 {
			return n, n * o.Size
		}
		return round(float64(n) * weight), round(float64(n) * weight * size)
	}
	var s Sum
	s.Allocs, s.AllocBytes = scale(o.Allocs)
	// Live is scaled, not frees, so that it is 0 only if no sample lives.
	liveObjects, liveBytes := scale(o.Allocs - o.Frees)
	s.Frees, s.FreeBytes = s.Allocs-liveObjects, s.AllocBytes-liveBytes
	s.Peak.Objects, s.Peak.Bytes = scale(o.PeakObjects)
	for i, n := range o.Lifetimes.Freed {
		s.Lifetimes.Freed[i], _ = scale(n)
	}
	s.Lifetimes.AgeSum, _ = scale(o.Lifetimes.AgeSum)
	variance := size * size * weight * (weight - 1)
	s.Sampling = Sampling{
		Samples:       o.Allocs,
		AllocVariance: variance * float64(o.Allocs),
		LiveVariance:  variance * float64(max(o.Allocs-o.Frees, 0)),
	}
	return s
}

// sampleWeight returns 1/p.
func sampleWeight(size int64, rate int) float64 {
	if rate <= 1 || size <= 0 {
		return 1
	}
	return -1 / math.Expm1(-float64(size)/float64(rate))
}

func round(x float64) int64 { return int64(math.Round(x)) }
