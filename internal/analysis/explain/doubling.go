package explain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/analysis/growth"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// mayDoubleAgain returns a verdict if a large map is between two doublings, or "".
// A map that leaks steadily is level for as long as it took to get there, so until
// then it looks just like a cache that has filled.
func (in *inquiry) mayDoubleAgain() string {
	moments := in.Heap.Timeline.Moments
	last := len(moments) - 1
	for _, group := range in.Heap.Filter(index.Filter{SkipStandard: true}).GroupHistories(index.ByLine, true) {
		size := group.At(last)
		if !strings.HasPrefix(group.Largest.Type, "map[") || size < max(4*leastBytes, in.Heap.Timeline.Total.At(last)/leastShare) {
			continue
		}
		reached := func(bytes int64) time.Duration {
			return moments[slices.IndexFunc(group.Live, func(live int64) bool { return live >= bytes })].Elapsed
		}
		// Each level is a little below a power of two, for the error of sampling.
		quarter, half, full := reached(size/5), reached(size/5*2), reached(size/5*4)
		due := full + 2*(full-half)
		isSteady := half > quarter && full-half >= half-quarter
		if isSteady && moments[last].Elapsed < due+(full-half)/4 && slices.Max(group.Live) < size/4*5 {
			return display.Safe(fmt.Sprintf("Too short to tell whether the map made at %s still grows. It doubled to %s at %s, and would again at about %s.",
				display.ShortName(group.Name), display.Bytes(size), growth.Duration(full), growth.Duration(due)))
		}
	}
	return ""
}
