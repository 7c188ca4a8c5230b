package alloctest

import (
	"fmt"
	"runtime"
	"time"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/session"
)

const (
	// Less than this may be a new thread's stack, or malloc's own.
	leastOutsideGrowth = 256 << 10
	mostOutsideTime    = time.Second
	mostOutsideBytes   = 64 << 20
)

// outsideGo returns the resident bytes that are not Go's, or 0 if C's
// allocations are recorded, or the program has no C.
func outsideGo() int64 {
	if session.OpenC != nil || runtime.NumCgoCall() == 0 {
		return 0
	}
	return account.Read(hooked.TableBytes()).Outside
}

func outsideDoubt(bytes int64, when string) string {
	return fmt.Sprintf("cannot see C's memory, and the process grew by %s outside Go %s. To check that too, add: import _ \"%ssampler/cmalloc\"",
		display.Bytes(bytes), when, module)
}

// lookOutsideGo runs a function that calls C some more, and notes if the process
// grows where no window looks. It is no verdict, since that may be anyone's.
func (s *search) lookOutsideGo() {
	before := outsideGo()
	if before == 0 {
		return
	}
	began, first, grown := realTime(), s.runsSoFar, int64(0)
	most := min(roundFactor*s.history.lastRuns(), followedRuns*s.runs-s.runsSoFar)
	for runs := 1; runs <= most && grown < mostOutsideBytes && realTime()-began < mostOutsideTime; runs *= 2 {
		s.run(first+runs-s.runsSoFar, s.memory().withGarbage, mostRoundBytes)
		grown = outsideGo() - before
	}
	if grown >= leastOutsideGrowth {
		s.doubts = append(s.doubts, outsideDoubt(grown, "in "+plural(float64(s.runsSoFar-first), "run")))
	}
}
