package stackcollect

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

var (
	allKeys   = []Key{ByFunction, ByLine, ByStack, ByPackage, ByType, ByTag, ByLabel("tenant")}
	allValues = []Value{InuseSpace, InuseObjects, AllocSpace, AllocObjects, PeakSpace, PeakObjects, FreeSpace, FreeObjects, RecentSpace, RecentObjects}
)

// randomProfile draws from few names, so that entries often match and recurse.
func randomProfile(random *rand.Rand) *Profile {
	c := Collector{MaxStacks: 40}
	name := func() string { return []string{"", "a", "b"}[random.IntN(3)] }
	for range random.IntN(60) {
		site := Site{Stack: make([]uintptr, random.IntN(4)), Type: name(), Tag: name(), OffHeap: random.IntN(8) == 0}
		for i := range site.Stack {
			site.Stack[i] = uintptr(1 + random.IntN(3))
		}
		if tenant := name(); tenant != "" {
			site.Labels = map[string]string{"tenant": tenant}
		}
		allocs := 1 + random.Int64N(5)
		c.Add(site, Observed{Size: 8 << random.IntN(3), Allocs: allocs, Frees: random.Int64N(allocs + 1), PeakObjects: random.Int64N(allocs + 1)}.Estimate())
	}
	return c.Profile(nameByAddress)
}

// forRandomProfiles also checks that the property's queries changed no input.
func forRandomProfiles(t *testing.T, property func(a, b *Profile)) {
	for seed := range uint64(200) {
		pair := func() [2]*Profile {
			random := rand.New(rand.NewPCG(seed, 0))
			return [2]*Profile{randomProfile(random), randomProfile(random)}
		}
		inputs := pair()
		property(inputs[0], inputs[1])
		expect(t, "inputs unchanged", reflect.DeepEqual(inputs, pair()), true)
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func sameFigures(a, b *Profile) bool {
	return a.Total == b.Total && slices.EqualFunc(a.Entries, b.Entries, func(x, y Entry) bool {
		x.Peak, x.Lifetimes, x.Sampling = y.Peak, y.Lifetimes, y.Sampling
		return reflect.DeepEqual(x, y)
	})
}

func TestGroupsAddUpToTheTotal(t *testing.T) {
	forRandomProfiles(t, func(p, _ *Profile) {
		for _, key := range allKeys {
			var flat Stats
			for _, g := range p.Group(key) {
				flat.Add(g.Flat.Stats)
				if key != ByFunction && key != ByLine && key != ByPackage {
					expect(t, "cum of a "+string(key), g.Cum, g.Flat)
				}
			}
			expect(t, string(key), flat, p.Total)
		}
	})
}

func TestCumIsWhatPassesThroughAFunction(t *testing.T) {
	forRandomProfiles(t, func(p, _ *Profile) {
		for _, g := range p.Group(ByFunction) {
			if g.Name == "(unknown)" || g.Name == "(overflow)" {
				continue
			}
			through := p.Filter(func(e *Entry) bool {
				return slices.ContainsFunc(e.Stack, func(f Frame) bool { return f.Function == g.Name })
			})
			expect(t, g.Name, g.Cum.Stats, through.Total)
		}
	})
}

func TestTopKeepsTheLargestAndTheTotal(t *testing.T) {
	forRandomProfiles(t, func(p, _ *Profile) {
		for _, by := range allValues {
			var want, got []int64
			for i := range p.Entries {
				want = append(want, by.Of(p.Entries[i].Sum()))
			}
			slices.Sort(want)
			slices.Reverse(want)
			top := p.Top(10, by).Top(5, by)
			for i := range top.Entries {
				got = append(got, by.Of(top.Entries[i].Sum()))
			}
			expect(t, "the largest by "+by.String(), slices.Equal(got, want[:min(5, len(want))]), true)
			expect(t, "total", top.Total, p.Total)
			expect(t, "kept and omitted", len(top.Entries)+top.Omitted, len(p.Entries))

			groups := p.Group(ByFunction)
			flat, cum := groups.Top(0, by), groups.TopCum(0, by)
			for i := 1; i < len(groups); i++ {
				expect(t, "groups in order", by.Of(flat[i-1].Flat) >= by.Of(flat[i].Flat) && by.Of(cum[i-1].Cum) >= by.Of(cum[i].Cum), true)
			}
		}
	})
}

func TestSortIgnoresTheOrderBefore(t *testing.T) {
	forRandomProfiles(t, func(p, _ *Profile) {
		resorted := p.Top(0, FreeObjects)
		slices.Reverse(resorted.Entries)
		resorted.Sort()
		expect(t, "the same order", reflect.DeepEqual(resorted.Entries, p.Entries), true)
	})
}

func TestFilterSplitsAndMergeJoins(t *testing.T) {
	forRandomProfiles(t, func(p, _ *Profile) {
		in := p.Filter(func(e *Entry) bool { return e.Tag == "a" })
		out := p.Filter(func(e *Entry) bool { return e.Tag != "a" })
		expect(t, "the halves merge to the whole", sameFigures(Merge(in, nil, out), p), true)
		expect(t, "peaks", in.Peak.Bytes+out.Peak.Bytes, p.Peak.Bytes)
	})
}

func TestDiffUndoesMerge(t *testing.T) {
	forRandomProfiles(t, func(a, b *Profile) {
		expect(t, "a+b = b+a", sameFigures(Merge(a, b), Merge(b, a)), true)
		expect(t, "a+b-b = a", sameFigures(Merge(a, b).Diff(b), a), true)
		expect(t, "a-a is empty", sameFigures(a.Diff(a), &Profile{}), true)
		expect(t, "(a-b)+(b-a) is empty", sameFigures(Merge(a.Diff(b), b.Diff(a)).Diff(nil), &Profile{}), true)
	})
}

func profileWith(entries ...Entry) *Profile {
	p := &Profile{Entries: entries}
	for i := range entries {
		p.Total.Add(entries[i].Stats)
	}
	return p
}

func liveAt(frame Frame, bytes int64) Entry {
	return Entry{Stats: Stats{Allocs: 1, AllocBytes: bytes}, Stack: []Frame{frame}}
}

func TestEntriesMatchAcrossBuilds(t *testing.T) {
	older := profileWith(liveAt(Frame{PC: 1, Function: "f", Line: 7}, 500), liveAt(Frame{PC: 5}, 1))
	newer := profileWith(liveAt(Frame{PC: 2, Function: "f", Line: 7}, 100), liveAt(Frame{PC: 6}, 30))
	older.HasPeak, older.Rate, newer.HasPeak, newer.Rate = true, 1, true, 4096
	diff := newer.Diff(older)
	var changes []int64
	for _, e := range diff.Top(0, InuseSpace).Entries {
		changes = append(changes, e.LiveBytes())
	}
	expect(t, "largest change first", slices.Equal(changes, []int64{-400, 30, -1}), true)
	expect(t, "IsDiff, HasPeak", [2]bool{diff.IsDiff, diff.HasPeak}, [2]bool{true, false})
	expect(t, "mixed rate", diff.Rate, 0)
}

func TestNamesParse(t *testing.T) {
	for _, key := range allKeys {
		got, _ := ParseKey(string(key))
		expect(t, "key", got, key)
	}
	for _, value := range allValues {
		got, err := ParseValue(value.String())
		expect(t, value.String(), got == value && err == nil, true)
	}
	for _, bad := range []string{"", "label:", "Func", "Value(10)"} {
		_, keyErr := ParseKey(bad)
		_, valueErr := ParseValue(bad)
		expect(t, "refused "+bad, keyErr != nil && valueErr != nil, true)
	}
}

func TestAnUnknownKeyIsNotTakenForALabel(t *testing.T) {
	p := &Profile{Entries: []Entry{{Stats: Stats{Allocs: 1}, Labels: map[string]string{"function": "f"}}, {Stats: Stats{Allocs: 2}}}}
	if groups := p.Group("function"); len(groups) != 1 || !strings.Contains(groups[0].Name, `unknown grouping "function": want func,`) || groups[0].Flat.Allocs != 3 {
		t.Errorf("%+v", groups)
	}
}

func TestFramesHaveTheirFunctionsStartLine(t *testing.T) {
	pc, _, line, _ := runtime.Caller(0)
	if f := CallerFrame(pc + 1); f.Line != line || f.StartLine != line-1 {
		t.Errorf("at line %d: %+v", line, f)
	}
}
