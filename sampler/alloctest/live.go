package alloctest

import (
	"fmt"
	"testing"
	"time"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/engine/hooked"
	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/stackcollect"
)

// MaxLive checks the rest of the test: it fails t if, once the test and the
// cleanups registered after this call have ended, more than so many bytes of
// what they allocated are still reachable. Call it from the test's own
// goroutine, at the top, and after t.Parallel. It heeds [Ignore] and [Grace].
//
// One-time set-up counts here, so leave room for it or ignore it.
//
// The hooked build covers the goroutines and subtests that the test starts. The
// plain build covers the test's goroutine, which it knows by the test function.
// Parallel subtests may share one, so there an excess is logged, not failed.
func MaxLive(t testing.TB, bytes int, opts ...Option) {
	t.Helper()
	c, err := applyOptions(opts)
	if err == nil {
		err = notNegative("the limit", bytes)
	}
	check := &liveCheck{config: c, limit: int64(bytes), function: outermost(callers()).Function}
	if err == nil {
		err = check.open()
	}
	if err != nil {
		cannotCheck(t, "MaxLive", err)
		return
	}
	// Registered from another cleanup, this helper would never return from
	// t.Errorf: package testing goes round in circles to find its caller.
	t.Cleanup(func() {
		t.Helper()
		check.finish(t)
	})
	previous := hooked.Adopt(check.owner)
	t.Cleanup(func() {
		hooked.Adopt(previous)
		forgetCleanups(t)
	})
}

type liveCheck struct {
	*config
	*windows
	window   *session.Session
	limit    int64
	function string // the test function
}

func (c *liveCheck) open() (err error) {
	if session.Engine().KeepsContext {
		if c.windows, err = openWindows(ownWork); err == nil {
			c.window = c.own
		}
	} else if c.windows, err = openWindows(allWork); err == nil {
		c.window = c.all
	}
	return err
}

func (c *liveCheck) counts(e *stackcollect.Entry) bool {
	if e.LiveBytes() <= 0 || c.ignores(e.Stack) {
		return false
	}
	if session.Engine().KeepsContext {
		return true
	}
	return !e.Truncated && outermost(withoutHarness(e.Stack)).Function == c.function
}

func (c *liveCheck) finish(t testing.TB) {
	t.Helper()
	defer c.close()
	var live *stackcollect.Profile
	for step, quiet := 0, 0; ; step++ {
		p, err := aside(c.window.Snapshot)
		if err != nil {
			cannotCheck(t, "MaxLive", err)
			return
		}
		if p = p.Filter(c.counts); p.Total.LiveBytes() <= c.limit {
			return
		}
		if quiet++; live == nil || p.Total.LiveBytes() < live.Total.LiveBytes() {
			quiet = 0
		}
		if live = p; quiet == graceSteps || step == mostGraceSteps {
			break
		}
		time.Sleep(c.grace / graceSteps)
	}
	found := c.finding(live)
	if !session.Engine().KeepsContext && mayShareFunction(t) {
		t.Logf("alloctest.MaxLive cannot tell this subtest from others that run %s in parallel, as allochook test would. Together:\n%s", shortName(c.function), found)
		return
	}
	found.addHolders(c.window, c.discard)
	found.fail(t)
}

func (c *liveCheck) finding(live *stackcollect.Profile) *finding {
	found := &finding{profile: live, rankBy: stackcollect.InuseSpace}
	for i := range live.Entries {
		e := &live.Entries[i]
		found.add(new(siteOf(e, false)), stackcollect.Usage{Objects: e.LiveObjects(), Bytes: e.LiveBytes()})
	}
	found.headline = fmt.Sprintf("still reachable after the test: %s B in %s, want at most %s B",
		display.Count(live.Total.LiveBytes()), plural(float64(live.Total.LiveObjects()), "object"), display.Count(c.limit))
	return found
}
