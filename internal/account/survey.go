package account

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/account/memlimit"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/procmaps"
)

// SurveySelf sets the survey of p, which is this process. It adds to one from a recording.
func SurveySelf(p *model.Process, importsCmalloc bool) {
	s, recording := *model.Surveyed(p), RecordingPath()
	s.IsRecorded, s.Collector = recording != "", readCollector()
	s.C = cmp.Or(s.C, model.CCodeOf(runtime.NumCgoCall() > 0, importsCmalloc)) // with cgo, the runtime calls C as it starts
	p.Survey = &s
	Measure(p, ownDir, func(r procmaps.Region) bool { return r.IsFile() && r.Path == recording })
}

func readCollector() model.Collector {
	const classes = "/cpu/classes/"
	samples := [...]metrics.Sample{
		{Name: "/gc/gogc:percent"},
		{Name: classes + "gc/total:cpu-seconds"}, {Name: classes + "gc/mark/idle:cpu-seconds"}, {Name: classes + "total:cpu-seconds"},
		{Name: "/gc/cycles/forced:gc-cycles"}, {Name: "/gc/cycles/total:gc-cycles"},
	}
	metrics.Read(samples[:])
	c := model.Collector{GOGC: int64(samples[0].Value.Uint64()), HasGOGC: true}
	if total := samples[3].Value.Float64(); total > 0 {
		c.CPUShare = (samples[1].Value.Float64() - samples[2].Value.Float64()) / total
	}
	c.SetForced(int64(samples[4].Value.Uint64()), int64(samples[5].Value.Uint64()))

	var stats debug.GCStats
	debug.ReadGCStats(&stats)
	var ends []uint64
	for _, end := range stats.PauseEnd {
		ends = append(ends, uint64(end.UnixNano()))
	}
	c.RecentGCs = table.RecentGCs(ends, time.Now().UnixNano())
	return c
}

// Measure completes p's survey from the process's directory in /proc, if that can be
// read. It leaves out the regions that are the profiler's.
func Measure(p *model.Process, dir string, isProfiler func(procmaps.Region) bool) {
	pagemap, err := os.Open(dir + "/pagemap")
	if err != nil {
		return
	}
	defer pagemap.Close()
	all := RegionsOf(dir)
	regions := slices.DeleteFunc(slices.Clone(all), isProfiler)
	if len(regions) == 0 {
		return
	}
	s := *model.Surveyed(p)
	s.IsMeasured, s.PeakRSS, s.Threads.Count = true, statusOf(dir, "VmHWM")<<10, ThreadsOf(dir)

	pages := pageReader{pagemap, make([]uint64, table.ProbePages)}
	var mapped int64
	for _, r := range regions {
		if r.IsFile() {
			mapped += r.Size()
		}
	}
	s.Code, s.Files = procmaps.Files(regions, func(r procmaps.Region) int64 { return pages.resident(r, mapped) })
	for _, stack := range procmaps.ThreadStacks(regions) {
		s.Threads.StackBytes += pages.usedOfStack(stack)
	}

	group := memlimit.MemoryOf(dir)
	p.End.FileCache, s.CgroupRest = int64(group.Cache), int64(group.Usage-group.Cache)
	s.OpenFile = largestOpenFile(dir, all)
	p.Survey = &s
}

// RegionsOf returns the memory map of the process whose directory in /proc is dir, or nothing.
func RegionsOf(dir string) []procmaps.Region {
	maps, _ := os.ReadFile(dir + "/maps")
	regions, _ := procmaps.Parse(string(maps))
	return regions
}

// RecordingPath returns the path of the recording that this process is writing, or "". The
// variable is not enough: the process may have changed its directory since, or
// have inherited the variable and lost the file to its parent.
func RecordingPath() string {
	pattern := os.Getenv("ALLOCPROF_RECORD")
	if pattern == "" {
		return ""
	}
	name := filepath.Base(strings.ReplaceAll(pattern, "%p", strconv.Itoa(os.Getpid())))
	// The runtime keeps the file mapped.
	for _, r := range RegionsOf(ownDir) {
		if r.Writable && !r.Deleted && filepath.Base(r.Path) == name {
			return r.Path
		}
	}
	return ""
}

// ThreadsOf returns the number of threads of the process whose directory in /proc is dir, or 0.
func ThreadsOf(dir string) int64 { return statusOf(dir, "Threads") }

func statusOf(dir, key string) int64 {
	status, _ := os.ReadFile(dir + "/status")
	_, rest, _ := strings.Cut(string(status), "\n"+key+":")
	for number := range strings.FieldsSeq(rest) {
		n, _ := strconv.ParseInt(number, 10, 64)
		return n
	}
	return 0
}

// largestOpenFile returns the largest regular file that is open for writing and is not
// mapped. It opens no file itself.
func largestOpenFile(dir string, regions []procmaps.Region) (largest model.File) {
	const mostDescriptors = 1024 // a server may have a million sockets, and opens its files first
	list, err := os.Open(dir + "/fd")
	if err != nil {
		return largest
	}
	defer list.Close()
	names, _ := list.Readdirnames(mostDescriptors)
	for _, name := range names {
		link := dir + "/fd/" + name
		// The link's own permissions say how the file was opened.
		opened, err := os.Lstat(link)
		if err != nil || opened.Mode()&0o200 == 0 {
			continue
		}
		path, _ := os.Readlink(link)
		if !strings.HasPrefix(path, "/") {
			continue
		}
		info, err := os.Stat(link)
		if err != nil || !info.Mode().IsRegular() || info.Size() <= largest.Bytes {
			continue
		}
		if !slices.ContainsFunc(regions, func(r procmaps.Region) bool { return r.PathAsListed() == path }) {
			largest = model.File{Path: path, Bytes: info.Size()}
		}
	}
	return largest
}
