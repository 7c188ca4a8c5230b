package alloctest

import (
	"fmt"
	"slices"
	"time"

	"github.com/allocprof/allocprof/internal/display"
)

// Nothing in the runtime links the work of an older goroutine to the run of f
// that asked for it. Such a worker lags behind f, and then falls quiet; a
// neighbour goes on while f rests. This file tells the two apart.

const (
	mostIdleTime = 100 * time.Millisecond
	// The test's own workers have this many grace periods to empty their queues.
	queueGraces = 4
)

// letWorkersBegin waits a step if the test has goroutines that may take up f's
// work only on a timer. Until then there is no growth to suspect.
func (s *search) letWorkersBegin() {
	if !s.hasWorkers && s.suite == nil && !s.history.latest().alone {
		s.hasWorkers = hasWaitingWorker(tracebacks())
	}
	if s.hasWorkers {
		sleep(s.grace / graceSteps)
	}
}

// clearBystanders rests f until the foreign suspects are quiet, and counts what
// they gained meanwhile in the last round. It drops those that never are, and
// those that only make garbage meanwhile, so that a busy neighbour does not
// cost a clean test more rounds.
func (s *search) clearBystanders() error {
	if !slices.ContainsFunc(s.suspects, (*site).isForeign) {
		return nil
	}
	idle := min(s.roundTime, mostIdleTime)
	sleep(idle)
	now, err := s.read()
	share := float64(idle+1) / float64(s.roundTime+1) / 4
	last, previous := s.history.latest(), s.history[len(s.history)-2]
	s.keep(func(at *site) bool {
		made, kept := now.made[at]-last.made[at], now.live[at].Objects-last.live[at].Objects
		return !at.foreign || kept > 0 || float64(made) <= share*float64(last.made[at]-previous.made[at])
	})
	steps := graceSteps
	if s.hasWorkers {
		steps *= queueGraces
	}
	growing := func(at *site) bool { return at.foreign && now.live[at].Bytes > last.live[at].Bytes }
	for ; steps > 0 && err == nil && slices.ContainsFunc(s.suspects, growing); steps-- {
		sleep(s.grace / graceSteps)
		last = now
		now, err = s.read()
	}
	if err != nil {
		return err
	}
	s.doubt(s.drop(growing), "also grew all the while that the checked code rested. If that was a long queue of its work, raise alloctest.Grace")
	for _, at := range s.suspects {
		if at.foreign && now.live[at].Bytes > s.history.latest().live[at].Bytes {
			s.history.latest().live[at], s.history.latest().made[at] = now.live[at], now.made[at]
		}
	}
	return nil
}

// drop removes suspects, and returns them.
func (s *search) drop(innocent func(*site) bool) (dropped []*site) {
	s.keep(func(at *site) bool {
		if innocent(at) {
			dropped = append(dropped, at)
			return false
		}
		return true
	})
	return dropped
}

// doubt notes for the log that growth was let pass. It names the largest site.
func (s *search) doubt(sites []*site, why string) {
	if len(sites) == 0 {
		return
	}
	at := slices.MaxFunc(sites, func(a, b *site) int { return int(s.history.lastRate(a) - s.history.lastRate(b)) })
	line := at.usersLine()
	if line.Function == "" && len(at.stack) > 0 {
		line = at.stack[0]
	}
	s.doubts = append(s.doubts, fmt.Sprintf("cannot tell whose memory grows at %s (%s:%d), on another goroutine, and did not count it: it %s.",
		display.Safe(shortName(line.Name())), display.Safe(line.File), line.Line, why))
}
