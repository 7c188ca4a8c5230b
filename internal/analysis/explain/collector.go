package explain

import "github.com/allocprof/allocprof/internal/model"

// Go starts a GC when the garbage has filled its room, which is the smaller of two:
//
//	by GOGC        live × GOGC / 100
//	by GOMEMLIMIT  97 % of (limit − overhead) − live
//
// Each GC costs about the same, so half the room is twice the GCs. See go.dev/doc/gc-guide.

// Restless is a collector that has next to no room for garbage.
type Restless struct {
	// ByLimit says that GOMEMLIMIT is the cause, and not GOGC.
	ByLimit bool
	// IsBusy says that it is seen to run all the time. A program may also be idle.
	IsBusy bool
	Room   int64
	// Limit is a GOMEMLIMIT that leaves room for half the live heap, or 0 if the cgroup's is too low for that.
	Limit int64
}

// Pacing is garbage that the settings allow, where that is much of the process.
type Pacing struct {
	Cause PacingCause
	Goal  int64 // the size of the heap at which a GC is due, or 0 if none ever is
	// Either GOGC or Limit would take Saved bytes less. GOGC is 0 if it is not the one to change.
	GOGC, Limit, Saved int64
}

// PacingCause says what decides when the collector runs.
type PacingCause uint8

// The causes.
const (
	ByGOGC PacingCause = iota
	ByLimit
	ByNothing  // the collector is off
	PastCgroup // the kernel would kill the process first
)

// unlimited is the room where no setting bounds it.
const unlimited = 1 << 60

type pacer struct {
	live, overhead  int64 // overhead is the rest of what counts toward GOMEMLIMIT
	byGOGC, byLimit int64 // the room
}

// pacer takes GOGC to be the default where it is not known.
func (a *analysis) pacer() pacer {
	const leastHeap = 4 << 20
	end, c := &a.process.End, a.survey().Collector
	p := pacer{live: end.Live, overhead: end.Unused + end.Stacks + end.Runtime, byGOGC: end.Live, byLimit: unlimited}
	switch share := float64(c.GOGC) / 100; {
	case c.HasGOGC && c.GOGC < 0:
		p.byGOGC = unlimited
	case c.HasGOGC:
		p.byGOGC = int64(min(max(share*float64(p.live), share*leastHeap-float64(p.live)), unlimited))
	}
	if a.process.GoLimit > 0 {
		p.byLimit = p.roomUnder(a.process.GoLimit)
	}
	return p
}

func (p pacer) room() int64 { return min(p.byGOGC, p.byLimit) }

func (p pacer) roomUnder(limit int64) int64 { return max((limit-p.overhead)/100*97-p.live, 0) }

func (p pacer) limitFor(room int64) int64 { return p.overhead + (p.live+room)/97*100 }

// highestLimit returns the GOMEMLIMIT that leaves a tenth of the cgroup's to spare.
func (a *analysis) highestLimit() int64 {
	if a.process.CgroupLimit <= 0 {
		return unlimited
	}
	return a.process.CgroupLimit/10*9 - a.process.End.Outside - a.process.End.Profiler
}

func (a *analysis) restless() *Restless {
	// While it marks, the collector takes a quarter of the processors.
	const mostlyMarking, backToBack = 0.2, 5 * model.RecentGCSeconds
	p, c := a.pacer(), a.survey().Collector
	r := &Restless{ByLimit: p.byLimit < p.byGOGC, Room: p.room()}
	isSqueezed := r.ByLimit && r.Room < p.live/10
	r.IsBusy = c.CPUShare >= mostlyMarking && c.RecentGCs >= backToBack
	if isSqueezed && (c.RecentGCs >= model.RecentGCSeconds || r.Room == 0 && c.RecentGCs > 1) {
		r.IsBusy = true
	}
	// No setting has a say in the GCs that the program asks for.
	isForced := c.ForcedShare > 0.5
	if !isSqueezed && (!r.IsBusy || isForced) {
		return nil
	}
	if limit := p.limitFor(max(p.live/2, 4*r.Room)); limit <= a.highestLimit() {
		r.Limit = limit
	}
	return r
}

// garbageBytes counts the free pages too, which are the garbage of the last GC.
func (a *analysis) garbageBytes() int64 {
	end := &a.process.End
	return end.Recent + end.Free - end.NotResident
}

func (a *analysis) pacing() *Pacing {
	p, c := a.pacer(), a.survey().Collector
	if !c.HasGOGC {
		return nil
	}
	room, garbage := p.room(), a.garbageBytes()
	found := &Pacing{Goal: p.live + room, Limit: p.limitFor(room / 2), Saved: room / 2}
	untilKill := a.process.CgroupLimit - a.process.End.Outside - a.process.End.Profiler - p.overhead
	switch {
	case a.process.CgroupLimit > 0 && found.Goal > untilKill && p.roomUnder(a.highestLimit()) >= p.live/10:
		found = &Pacing{Cause: PastCgroup, Goal: found.Goal, Limit: a.highestLimit()}
		if room == unlimited {
			found.Goal = 0
		}
	case garbage < max(leastDiagnosed, a.process.End.Size()/3) || a.exceedsRoom(garbage):
		return nil
	case room == unlimited:
		return &Pacing{Cause: ByNothing}
	case p.byLimit < p.byGOGC:
		found.Cause = ByLimit
	default:
		found.GOGC = c.GOGC / 2
	}
	return found
}

// exceedsRoom reports whether the settings cannot explain so much garbage.
func (a *analysis) exceedsRoom(bytes int64) bool {
	p := a.pacer()
	return bytes > max(p.room(), p.live)/2*3
}
