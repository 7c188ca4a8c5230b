//go:build ignore

package runtime

// A recording keeps a few raw facts from which a reader explains what is no leak.

var allocprofSurveyed struct {
	files   int64 // resident when the map was copied; the ticking thread's
	threads int32 // the most so far; sysmon's
}

//go:nowritebarrierrec
func (t *allocprofTable) survey(tick *allocprofTick) {
	tick.GOGC, tick.GCShare = int64(gcController.gcPercent.Load()), memstats.gc_cpu_fraction
	tick.RecentGCs = allocprofRecentGCs(memstats.pause_end[:], tick.Time)
	tick.GCs, tick.ForcedGCs = memstats.numgc, memstats.numforcedgc
	tick.Threads, tick.UsesCgo = int64(mcount()), uint64(bool2int(iscgo))

	// The map outlives the process only as a copy, which is made anew when the files have changed.
	files, before := tick.Reading.Files, allocprofSurveyed.files
	if before > 0 && max(files-before, before-files) <= max(before/64, 1<<20) {
		return
	}
	allocprofSurveyed.files = files
	s := (*allocprofSurvey)(t.section(allocprofSectionSurvey))
	maps, ok := allocprofOpenOwn("/proc/self/maps\x00")
	if !ok {
		return
	}
	length := 0
	for read := 1; read > 0 && length < len(s.Maps); length += read {
		read = maps.readAt(s.Maps[length:], int64(length))
	}
	maps.close()
	s.Address, s.MapsBytes = uint64(allocprofMapped.start), uint64(length)
}

// noteNewThreads runs in sysmon. The scheduler makes a thread when the others are
// blocked, so the call of the newest that is blocked is a fair sample of the cause.
//
//go:nowritebarrierrec
func (t *allocprofTable) noteNewThreads() {
	const newest = 4
	if mcount() <= allocprofSurveyed.threads {
		return
	}
	var blocked *g
	lock(&sched.lock)
	allocprofSurveyed.threads = mcount()
	for i, mp := 0, allm; i < newest && mp != nil && blocked == nil; i, mp = i+1, mp.alllink {
		if gp := mp.curg; gp != nil && readgstatus(gp) == _Gsyscall {
			blocked = gp
		}
	}
	unlock(&sched.lock)

	// With its scan bit set, the goroutine cannot return from the call.
	var pcs [allocprofBlockedFrames]uintptr
	if blocked != nil && castogscanstatus(blocked, _Gsyscall, _Gscansyscall) {
		if len(blocked.cgoCtxt) == 0 { // or unwinding might call the program's C
			gcallers(blocked, 0, pcs[:])
		}
		casfrom_Gscanstatus(blocked, _Gscansyscall, _Gsyscall)
	}
	s := (*allocprofSurvey)(t.section(allocprofSectionSurvey))
	for i, pc := range pcs {
		s.Blocked[s.Times%uint64(len(s.Blocked))][i] = uint64(pc)
	}
	s.Times++
}
