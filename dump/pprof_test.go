package dump_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/gocommand"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

func parsedPprof(t *testing.T, p *stackcollect.Profile, opts ...dump.Option) *profile.Profile {
	t.Helper()
	file := dumped(t, dump.Pprof, p, opts...)
	if !strings.HasPrefix(file, "\x1f\x8b") {
		t.Error("not gzipped")
	}
	parsed, err := profile.ParseData([]byte(file)) // checks validity too
	if err != nil {
		t.Fatal(err)
	}
	inOrder := func(kind string, i int, id uint64) {
		if id != uint64(i+1) {
			t.Errorf("%s %d has id %d", kind, i+1, id)
		}
	}
	for i, m := range parsed.Mapping {
		inOrder("mapping", i, m.ID)
	}
	for i, l := range parsed.Location {
		inOrder("location", i, l.ID)
	}
	for i, f := range parsed.Function {
		inOrder("function", i, f.ID)
	}
	return parsed
}

func sampleTypes(p *profile.Profile) string {
	var types []string
	for _, t := range p.SampleType {
		types = append(types, t.Type+"/"+t.Unit)
	}
	return strings.Join(types, " ")
}

const goSampleTypes = "alloc_objects/count alloc_space/bytes inuse_objects/count inuse_space/bytes"

func TestPprofHeaderIsGos(t *testing.T) {
	shop := profiletest.Shop()
	p := parsedPprof(t, shop)
	requireText(t, sampleTypes(p), goSampleTypes)
	got := fmt.Sprintln(p.PeriodType.Type, p.PeriodType.Unit, p.Period, p.TimeNanos, p.DurationNanos, p.DefaultSampleType == "")
	requireText(t, got, fmt.Sprintln("space", "bytes", 4096, shop.Start.UnixNano(), 0, true))
	requireLines(t, p.Comments, "Engine: hooked, Rate: 4096 (figures are estimates), Window: 2s, PeakAt: 500ms", shop.Caveats()[0], shop.Caveats()[1], fmt.Sprintf("#allocprof 2 engine=hooked duration=2000000000 peak-time=%d", shop.PeakTime.UnixNano()))
	m := p.Mapping[0]
	requireText(t, fmt.Sprintf("%x-%x %s %s %v", m.Start, m.Limit, m.File, m.BuildID, m.HasFunctions), "400000-500000 /srv/shop c0ffee true")

	requireText(t, parsedPprof(t, shop, dump.ByValue(stackcollect.AllocSpace)).DefaultSampleType, "alloc_space")
	requireText(t, parsedPprof(t, shop, dump.ByValue(stackcollect.FreeSpace)).DefaultSampleType, "")
}

func describeSamples(p *profile.Profile) (samples []string) {
	for _, s := range p.Sample {
		samples = append(samples, fmt.Sprint(s.Value, s.Label, s.NumLabel))
	}
	return samples
}

func TestPprofSamples(t *testing.T) {
	requireLines(t, describeSamples(parsedPprof(t, profiletest.Shop().Top(5, stackcollect.InuseSpace))),
		"[1000 64000 800 51200] map[route:[/orders] tag:[acme] type:[main.Order] user.type:[bulk]] map[]",
		"[1 32768 1 32768] map[memory:[off-heap] tag:[acme]] map[]",
		"[10 10240 10 10240] map[route:[/search] tag:[zenith] type:[[]byte]] map[]",
		"[3 6144 3 6144] map[stack:[cut]] map[]",
		"[2 2048 2 2048] map[stack:[overflow]] map[]",
		"[4 4194304 0 0] map[stack:[omitted]] map[]")
}

// pprof -base matches samples by their labels, so a size must be true or absent.
func TestPprofHasASampleForEachSize(t *testing.T) {
	p := profiletest.Sized()
	want := []string{"[10 640 6 384] map[type:[[]byte]] map[bytes:[64]]", "[2 2048 1 1024] map[type:[[]byte]] map[bytes:[1024]]", "[5 80 0 0] map[] map[bytes:[16]]"}
	requireLines(t, describeSamples(parsedPprof(t, p)), want...)
	requireLines(t, describeSamples(parsedPprof(t, stackcollect.Merge(p).Top(0, stackcollect.AllocSpace))), want...)

	p.Entries[0].AllocBytes++
	requireLines(t, describeSamples(parsedPprof(t, p)), "[12 2689 7 1409] map[type:[[]byte]] map[]", want[2])
}

func TestPprofOfRecentMemory(t *testing.T) {
	p := parsedPprof(t, profiletest.Sized(), dump.ByValue(stackcollect.RecentSpace))
	requireText(t, sampleTypes(p), goSampleTypes+" recent_objects/count recent_space/bytes")
	requireText(t, fmt.Sprint(p.DefaultSampleType, p.Sample[2].Value), "recent_space[5 80 0 0 5 80]")
}

func TestPprofLocations(t *testing.T) {
	p := parsedPprof(t, profiletest.Shop())
	inlined := p.Sample[0].Location[0]
	if len(inlined.Line) != 2 || inlined.Line[1].Function.Name != "main.serve" || inlined.Address != 0x402030 || inlined.Mapping != p.Mapping[0] {
		t.Errorf("the inlined call is %+v", inlined)
	}
	if len(p.Location) != 7 || len(p.Function) != 7 {
		t.Errorf("%d locations and %d functions, want 7 of each:\n%v", len(p.Location), len(p.Function), p)
	}

	stripped := profiletest.Shop()
	stripped.Entries[1].Stack[0] = stackcollect.Frame{PC: 0x405060}
	if parsedPprof(t, stripped).Mapping[0].HasFunctions {
		t.Error("pprof would not look up the frame that has no name")
	}
}

func TestPprofPeakAndLifetimes(t *testing.T) {
	p := parsedPprof(t, profiletest.Shop(), dump.PeakAndLifetimes())
	requireText(t, sampleTypes(p), goSampleTypes+" peak_objects/count peak_space/bytes freed_age_0/count freed_age_1/count freed_age_2-3/count"+
		" freed_age_4-7/count freed_age_8-15/count freed_age_16-31/count freed_age_32-63/count freed_age_64+/count")
	requireText(t, fmt.Sprint(p.DefaultSampleType, p.Sample[0].Value), "inuse_space[1000 64000 800 51200 500 32000 150 0 50 0 0 0 0 0]")
	requireText(t, parsedPprof(t, profiletest.Shop(), dump.ByValue(stackcollect.PeakSpace)).DefaultSampleType, "peak_space")
	requireText(t, sampleTypes(parsedPprof(t, profiletest.Of(), dump.PeakAndLifetimes())), goSampleTypes)
}

func TestPprofOfADiff(t *testing.T) {
	diff := grewAndShrank()
	diff.Duration = time.Second
	p := parsedPprof(t, diff)
	requireText(t, fmt.Sprint(p.DurationNanos, p.Sample[1].Value), "1000000000 [-1 -1024 -1 -1024]")
}

func TestPprofKeepsEveryStack(t *testing.T) {
	profiles := []*stackcollect.Profile{profiletest.Large(3000)}
	for seed := range uint64(200) {
		profiles = append(profiles, profiletest.Random(seed))
	}
	for n, p := range profiles {
		samples := parsedPprof(t, p).Sample
		if len(samples) != len(p.Entries) {
			t.Fatalf("profile %d: %d samples, want %d", n, len(samples), len(p.Entries))
		}
		for i, e := range p.Entries {
			var got, want []stackcollect.Frame
			for _, f := range shownFrames(e) {
				if f.Function == "" {
					want = append(want, stackcollect.Frame{PC: f.PC})
				} else {
					want = append(want, stackcollect.Frame{Function: strings.ToValidUTF8(f.Function, "\uFFFD"), File: f.File, Line: f.Line})
				}
			}
			for _, location := range samples[i].Location {
				if len(location.Line) == 0 {
					got = append(got, stackcollect.Frame{PC: location.Address})
				}
				for _, line := range location.Line {
					got = append(got, stackcollect.Frame{Function: line.Function.Name, File: line.Function.Filename, Line: int(line.Line)})
				}
			}
			if !reflect.DeepEqual(got, want) || !slices.Equal(samples[i].Value, []int64{e.Allocs, e.AllocBytes, e.LiveObjects(), e.LiveBytes()}) {
				t.Fatalf("profile %d: %v at %v, want %+v at %v", n, samples[i].Value, got, e.Stats, want)
			}
		}
	}
}

//go:noinline
func allocateHere(c *stackcollect.Collector, tag string, size int) {
	stack := make([]uintptr, 32)
	stack = stack[:runtime.Callers(1, stack)] // the line that -list shows
	c.AllocAt(stackcollect.Site{Stack: stack, Tag: tag, Type: "[]byte"}, size)
}

func TestGoToolPprof(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and runs go tool pprof")
	}
	var c stackcollect.Collector
	allocateHere(&c, "acme", 3000)
	allocateHere(&c, "zenith", 1000)
	own := dumped(t, dump.Pprof, c.Profile(nil))
	shop := dumped(t, dump.Pprof, profiletest.Shop(), dump.PeakAndLifetimes())
	for _, c := range []struct{ file, flags, want string }{
		{own, "-top", `4000B +100% +100% +4000B +100% +\S+dump_test.allocateHere`},
		{own, "-list=allocateHere", `4000B +4000B +\d+:.*the line that -list shows`},
		{own, "-top -tagfocus=tag=acme", `accounting for 3000B, 75.00% of 4000B`},
		{shop, "-top -tagfocus=memory=off-heap", `accounting for 32768B,`},
		{shop, "-top -tagfocus=route=search", `accounting for 10240B,`},
		{shop, "-top -tagroot=tag", `83968B 82.00% +acme`},
		{shop, "-top -tagroot=type", `51200B 50.00% +main.Order`},
		{shop, "-top -sample_index=peak_space", `2097152B 98.50% +main.export`},
		{shop, "-top", `main.newOrder \(inline\)`},
	} {
		path := filepath.Join(t.TempDir(), "heap.pb.gz")
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		out, err := gocommand.Command("go", slices.Concat([]string{"tool", "pprof", "-unit=B"}, strings.Fields(c.flags), []string{path})...).CombinedOutput()
		if err != nil || !regexp.MustCompile(c.want).Match(out) {
			t.Errorf("%s: %v, want %s in:\n%s", c.flags, err, c.want, out)
		}
	}
}
