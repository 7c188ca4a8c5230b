package alloctest

import (
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// The grace period is waited in steps, and anew after each step that frees
	// memory.
	graceSteps, mostGraceSteps = 4, 40
	// With as many idle trials as busy ones, in random order, a site that has
	// nothing to do with f follows them by chance once in 184,756 times.
	busyTrials = 10
	// A burst is long enough for an occasional leak to lose about this many.
	objectsPerBurst = 16
	// Time for another goroutine to finish what a run of f set off.
	trialPause   = 2 * time.Millisecond
	mostIdleTime = 100 * time.Millisecond
)

// confirm gives the suspects every chance to turn out innocent.
func (s *search) confirm() error {
	s.keep(func(at *site) bool { return s.history.keepsGrowing(at, blameShare) })
	s.clearReplacements()
	if err := s.clearSharedBlocks(); err != nil {
		return err
	}
	if err := s.awaitRelease(); err != nil {
		return err
	}
	if err := s.runTrials(); err != nil {
		return err
	}
	s.clearIgnoredStarters()
	return nil
}

// clearBystanders drops the foreign suspects that grow or allocate as much while
// f rests, so that a busy neighbour does not cost a clean test more rounds.
func (s *search) clearBystanders() error {
	if !slices.ContainsFunc(s.suspects, func(at *site) bool { return at.foreign }) {
		return nil
	}
	idle := min(s.roundTime, mostIdleTime)
	time.Sleep(idle)
	now, err := s.read()
	share := float64(idle+1) / float64(s.roundTime+1) / 4
	last, previous := s.history.latest(), s.history[len(s.history)-2]
	s.keep(func(at *site) bool {
		grows := float64(now.live[at].Bytes-last.live[at].Bytes) >= share*float64(s.history.lastGrowth(at).Bytes)
		allocates := float64(now.made[at]-last.made[at]) > share*float64(last.made[at]-previous.made[at])
		return !at.foreign || !grows && !allocates
	})
	return err
}

func (s *search) clearReplacements() {
	inHeap := slices.DeleteFunc(s.culprits(), func(at *site) bool { return !at.inGoHeap() })
	if !s.wholeHeap && s.history.onlyReplaces(inHeap) {
		s.keep(func(at *site) bool { return !at.inGoHeap() })
	}
}

// clearReleased drops the suspects that have given back part of their growth.
func (s *search) clearReleased(now reading) {
	s.keep(func(at *site) bool {
		return now.live[at].Bytes >= s.history.latest().live[at].Bytes-s.history.lastGrowth(at).Bytes/8
	})
}

// awaitRelease waits for timers to fire and goroutines to end. What they hold
// for a moment grows with the length of a round, just like a leak.
func (s *search) awaitRelease() error {
	before := s.history.latest()
	for step, quiet := 0, 0; step < mostGraceSteps && quiet < graceSteps && !s.cleared(); step++ {
		time.Sleep(s.grace / graceSteps)
		now, err := s.read()
		if err != nil {
			return err
		}
		s.clearReleased(now)
		quiet++
		for _, at := range s.suspects {
			if before.live[at].Bytes-now.live[at].Bytes > s.history.lastGrowth(at).Bytes/256 {
				quiet = 0
			}
		}
		before = now
	}
	return nil
}

// runTrials runs f in short bursts. A leak never shrinks, whereas a buffer of
// random size, which grew in every round by chance, soon does. A foreign site
// must also grow in each burst, and in none of the idle spells among them.
func (s *search) runTrials() error {
	if s.cleared() {
		return nil
	}
	needsProof := func(at *site) bool { return at.foreign && !s.history.alwaysAlone() }
	trials := slices.Repeat([]bool{true}, busyTrials)
	if slices.ContainsFunc(s.suspects, needsProof) {
		trials = append(trials, make([]bool, busyTrials)...)
		rand.Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
	}
	burst := max(1, s.history.lastRuns()/64)
	for _, at := range s.suspects {
		if objects := s.history.lastGrowth(at).Objects; needsProof(at) && objects >= 2*objectsPerBurst {
			burst = max(burst, int(objectsPerBurst*int64(s.history.lastRuns())/objects))
		}
	}
	// No idle spell is shorter than a burst, or what grows with time would
	// seem to follow f.
	burstTime := s.roundTime / time.Duration(s.history.lastRuns()) * time.Duration(burst)
	before, err := s.read()
	for i := 0; i < len(trials) && err == nil && !s.cleared(); i++ {
		if began := time.Now(); trials[i] {
			s.run(burst, 0)
			burstTime = max(burstTime, time.Since(began))
		} else {
			time.Sleep(burstTime)
		}
		time.Sleep(trialPause)
		var now reading
		now, err = s.read()
		s.clearReleased(now)
		s.keep(func(at *site) bool {
			grew := float64(now.live[at].Bytes-before.live[at].Bytes) > s.history.lastRate(at)*float64(burst)/4
			return !needsProof(at) || grew == trials[i]
		})
		before = now
	}
	return err
}

// clearIgnoredStarters adds the go statement to the stacks of goroutines, and
// drops those that an ignored function started.
func (s *search) clearIgnoredStarters() {
	if !slices.ContainsFunc(s.suspects, func(at *site) bool { return at.entryPoint != "" }) {
		return
	}
	statements := goStatements()
	s.keep(func(at *site) bool {
		at.startedAt = statements[at.entryPoint]
		return !s.ignoresFunction(at.startedAt.Function)
	})
}
