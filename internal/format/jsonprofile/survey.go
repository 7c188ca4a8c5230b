package jsonprofile

import "github.com/allocprof/allocprof/internal/model"

type survey struct {
	IsRecorded bool `json:"recorded,omitempty"`
	IsMeasured bool `json:"measured,omitempty"`

	GOGC      *int64  `json:"gogc,omitempty"`
	RecentGCs int64   `json:"gcs_in_10s,omitempty"`
	GCShare   float64 `json:"gc_cpu_fraction,omitempty"`
	Forced    float64 `json:"forced_gc_fraction,omitempty"`

	Threads      int64   `json:"threads,omitempty"`
	ThreadStacks int64   `json:"thread_stack_bytes,omitempty"`
	BlockedIn    []frame `json:"blocked_in,omitempty"`
	C            uint8   `json:"c,omitempty"`

	Code       int64      `json:"code_bytes,omitempty"`
	Files      []usedFile `json:"mapped_files,omitempty"`
	CgroupRest int64      `json:"cgroup_rest,omitempty"`
	OpenFile   usedFile   `json:"open_file,omitzero"`
	PeakRSS    int64      `json:"peak_rss,omitempty"`
}

type usedFile struct {
	Path     text  `json:"path"`
	Bytes    int64 `json:"bytes"`
	Mappings int64 `json:"mappings,omitempty"`
}

func encodeFile(f model.File) usedFile { return usedFile{text(f.Path), f.Bytes, f.Mappings} }

func (f usedFile) decode() model.File {
	return model.File{Path: string(f.Path), Bytes: f.Bytes, Mappings: f.Mappings}
}

func encodeSurvey(s *model.Survey) *survey {
	if s == nil {
		return nil
	}
	stored := &survey{
		IsRecorded: s.IsRecorded, IsMeasured: s.IsMeasured, RecentGCs: s.Collector.RecentGCs,
		Threads: s.Threads.Count, ThreadStacks: s.Threads.StackBytes, C: uint8(s.C),
		Code: s.Code, CgroupRest: s.CgroupRest, OpenFile: encodeFile(s.OpenFile), PeakRSS: s.PeakRSS,
	}
	if s.Collector.HasGOGC {
		stored.GOGC = &s.Collector.GOGC
	}
	if finite(s.Collector.CPUShare) {
		stored.GCShare = s.Collector.CPUShare
	}
	if finite(s.Collector.ForcedShare) {
		stored.Forced = s.Collector.ForcedShare
	}
	for _, f := range s.Threads.Call {
		stored.BlockedIn = append(stored.BlockedIn, encodeFrame(&f))
	}
	for _, f := range s.Files {
		stored.Files = append(stored.Files, encodeFile(f))
	}
	return stored
}

func (stored *survey) decode() *model.Survey {
	if stored == nil {
		return nil
	}
	s := &model.Survey{
		IsRecorded: stored.IsRecorded, IsMeasured: stored.IsMeasured, C: model.CCode(stored.C),
		Collector: model.Collector{RecentGCs: stored.RecentGCs, CPUShare: stored.GCShare, ForcedShare: stored.Forced},
		Threads:   model.Threads{Count: stored.Threads, StackBytes: stored.ThreadStacks},
		Code:      stored.Code, CgroupRest: stored.CgroupRest, OpenFile: stored.OpenFile.decode(), PeakRSS: stored.PeakRSS,
	}
	if stored.GOGC != nil {
		s.Collector.GOGC, s.Collector.HasGOGC = *stored.GOGC, true
	}
	for _, f := range stored.BlockedIn {
		s.Threads.Call = append(s.Threads.Call, model.Frame{
			PC: uint64(f.PC), Function: string(f.Function), File: string(f.File), Line: f.Line,
			Offset: f.Offset, Inlined: f.Inlined, StartLine: f.StartLine,
		})
	}
	for _, f := range stored.Files {
		s.Files = append(s.Files, f.decode())
	}
	return s
}
