package alloctest

import (
	"maps"
	"runtime"
	"slices"
	"time"
)

const (
	roundFactor = 4
	// The default first round is lengthened while it stays within both of these.
	cheapRound   = 16 * time.Millisecond
	longestFirst = 1600

	// Memory that still grows after fewestRounds is followed to the length
	// that this many rounds would reach, in case it is a cache, unless the next
	// round would cost too much.
	fewestRounds, mostRounds = 3, 5
	mostRoundTime            = 10 * time.Second
	mostRoundBytes           = 64 << 20
	mostGoroutines           = 1000

	// A site stays a suspect while it keeps this share of its earlier bytes per
	// run, and is blamed if it keeps this share in the last round. Doubling
	// containers keep at least two thirds.
	suspectShare, blameShare = 1.0 / 8, 1.0 / 2
)

// search is one leak check.
type search struct {
	*watcher
	history   history
	suspects  []*site
	roundTime time.Duration // what the runs of the last round took
}

// findLeak returns nil if f leaks no more than the tolerance.
func findLeak(f func(), c *config) (*finding, error) {
	w, err := newWatcher(f, c)
	if err != nil {
		return nil, err
	}
	defer w.close()
	s := &search{watcher: w}
	if err := s.follow(); err != nil || s.cleared() {
		return nil, err
	}
	if err := s.confirm(); err != nil || s.cleared() {
		return nil, err
	}
	found := s.finding()
	if found.bytesPerRun() > float64(c.fatalAbove) {
		found.addHolders(w.all, w.discard)
	}
	runtime.KeepAlive(f) // what it captured may be the only holder
	return found, nil
}

// follow runs rounds until no suspect is left, or more would not help.
func (s *search) follow() error {
	s.run(s.warmup, 0)
	base, err := s.read()
	// The first readings fill the windows' own tables, which are in the heap too.
	// In the first round, that growth would make a leak seem to slow down.
	for again := 0; s.wholeHeap && again < 2 && err == nil; again++ {
		base, err = s.read()
	}
	if err != nil {
		return err
	}
	s.history = history{base}
	for runs := s.runs; ; runs = roundFactor * s.history.lastRuns() {
		if err := s.round(runs); err != nil {
			return err
		}
		if s.history.rounds() == 1 {
			s.suspects = slices.Collect(maps.Keys(s.history.latest().live))
		}
		s.keep(func(at *site) bool { return s.history.keepsGrowing(at, suspectShare) })
		if err := s.clearBystanders(); err != nil {
			return err
		}
		if s.cleared() || s.farEnough() {
			return nil
		}
	}
}

// round runs f and adds a reading to the history. It ends early rather than let
// a large leak exhaust the machine's memory.
func (s *search) round(runs int) error {
	before, goroutines := s.history.latest(), runtime.NumGoroutine()
	s.roundTime = 0
	for allowance := int64(mostRoundBytes); ; allowance *= 2 {
		began := time.Now()
		runs = s.run(runs, before.memory+allowance)
		for runs == 0 && s.canLengthen(s.runsSoFar-before.runs, time.Since(began), runtime.NumGoroutine()-goroutines) {
			runs = s.run((roundFactor-1)*(s.runsSoFar-before.runs), before.memory+allowance)
		}
		s.roundTime += time.Since(began)
		now, err := s.read()
		// A parallel test, or what f holds only while it runs, can also be the cause.
		if err != nil || runs == 0 || now.memory-before.memory >= mostRoundBytes/2 && s.mostGrowth(before, now) >= mostRoundBytes/4 {
			s.history = append(s.history, now)
			return err
		}
	}
}

func (s *search) canLengthen(runs int, took time.Duration, newGoroutines int) bool {
	// Goroutines are quick to start, but slow down every later collection.
	startsGoroutines := newGoroutines > defaultRuns/2
	return !s.runsGiven && len(s.history) == 1 && !startsGoroutines && roundFactor*runs <= longestFirst && roundFactor*took <= cheapRound
}

// mostGrowth returns the most bytes that any site gained, other than one that
// is known not to be f's.
func (s *search) mostGrowth(before, now reading) (most int64) {
	for at, u := range now.live {
		if !at.foreign || now.alone || slices.Contains(s.suspects, at) {
			most = max(most, u.Bytes-before.live[at].Bytes)
		}
	}
	return most
}

func (s *search) farEnough() bool {
	if s.history.rounds() < fewestRounds {
		return false
	}
	longest := s.runs
	for range mostRounds - 1 {
		longest *= roundFactor
	}
	if s.history.rounds() >= mostRounds || s.history.lastRuns() >= longest || roundFactor*s.roundTime > mostRoundTime {
		return true
	}
	return slices.ContainsFunc(s.suspects, func(at *site) bool {
		grown := s.history.lastGrowth(at)
		return roundFactor*grown.Bytes > mostRoundBytes || at.entryPoint != "" && grown.Objects >= mostGoroutines
	})
}

func (s *search) keep(suspect func(*site) bool) {
	s.suspects = slices.DeleteFunc(s.suspects, func(at *site) bool { return !suspect(at) })
}

// cleared reports whether the suspects, if any are left, are within the tolerance.
func (s *search) cleared() bool {
	return s.history.lastRate(s.culprits()...) <= float64(s.tolerance)
}

// culprits returns the suspects with the sum replaced by its parts, if the
// other suspects do not account for most of it.
func (s *search) culprits() []*site {
	culprits := slices.DeleteFunc(slices.Clone(s.suspects), func(at *site) bool { return at == s.sum })
	inSum := func(at *site) bool { return at != s.sum && !at.foreign }
	var explained float64
	for _, at := range culprits {
		if inSum(at) {
			explained += s.history.lastRate(at)
		}
	}
	if len(culprits) == len(s.suspects) || explained >= 0.9*s.history.lastRate(s.sum) {
		return culprits
	}
	culprits = slices.DeleteFunc(culprits, inSum)
	for at := range s.history.latest().live {
		if inSum(at) && s.history.lastRate(at) > 0 {
			culprits = append(culprits, at)
		}
	}
	return culprits
}
