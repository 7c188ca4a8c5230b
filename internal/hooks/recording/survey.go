package recording

import (
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/hooks/ctable"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/procmaps"
)

func (r *Recording) addSurvey(x *index.Index) {
	tick, _ := r.view.LastTick()
	if !x.Process.Known() {
		return
	}
	s := r.survey(&tick)
	if slices.ContainsFunc(ctable.WhollyBlind.Notes(), func(n model.Note) bool { return x.HasNote(n.Kind) }) {
		s.C = model.CBlind
	}
	x.Process.Survey = s
}

// survey returns what the recording itself holds, which for an older one is little.
func (r *Recording) survey(tick *table.Tick) *model.Survey {
	s := &model.Survey{IsRecorded: true}
	if r.view.Section(table.SectionC) != nil {
		s.C = model.CSeen
	}
	stored := r.view.Survey()
	isPlausible := uint64(tick.RecentGCs|tick.Threads|tick.CgroupRest) < 1<<52 && 0 <= tick.GCShare && tick.GCShare < 2
	if stored == nil || !isPlausible {
		return s
	}
	s.C, s.CgroupRest = model.CCodeOf(tick.UsesCgo != 0, s.C == model.CSeen), tick.CgroupRest
	s.Collector = model.Collector{GOGC: tick.GOGC, HasGOGC: true, RecentGCs: tick.RecentGCs, CPUShare: tick.GCShare}
	s.Collector.SetForced(int64(tick.ForcedGCs), int64(tick.GCs))
	s.Threads = model.Threads{Count: tick.Threads, Call: r.blockingCall(stored)}

	var regions []procmaps.Region
	for line := range strings.Lines(string(stored.Maps[:min(stored.MapsBytes, uint64(len(stored.Maps)))])) {
		region, ok := procmaps.ParseLine(line)
		if ok && strings.HasSuffix(line, "\n") && !r.IsMappedAt(region) {
			regions = append(regions, region)
		}
	}
	s.Code, s.Files = procmaps.Files(regions, procmaps.Region.Size)
	return s
}

// IsMappedAt reports whether a region is where the program has mapped its recording.
func (r *Recording) IsMappedAt(region procmaps.Region) bool {
	stored := r.view.Survey()
	return stored != nil && region.Start == stored.Address && region.IsFile() && region.Size() >= int64(len(r.memory))
}

func (r *Recording) blockingCall(stored *table.Survey) []model.Frame {
	if r.program.Frame == nil {
		return nil
	}
	var samples model.BlockedCalls
	for _, pcs := range stored.Blocked[:min(stored.Times, uint64(len(stored.Blocked)))] {
		var stack []model.Frame
		for _, pc := range slices.DeleteFunc(pcs[:], func(pc uint64) bool { return pc == 0 }) {
			stack = append(stack, r.program.Frame(uintptr(pc-r.program.Bias)))
		}
		samples.Add(stack, 1)
	}
	return samples.Commonest()
}
