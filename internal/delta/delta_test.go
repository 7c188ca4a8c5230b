package delta

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/allocprof/allocprof/stackcollect"
)

var began = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

// entry has objects of 10 bytes.
func entry(function string, allocs, live int64) stackcollect.Entry {
	return stackcollect.Entry{
		Stats: stackcollect.Stats{Allocs: allocs, AllocBytes: 10 * allocs, Frees: allocs - live, FreeBytes: 10 * (allocs - live)},
		Stack: []stackcollect.Frame{{Function: function, Line: 1}},
	}
}

func window(seconds int, entries ...stackcollect.Entry) *stackcollect.Profile {
	p := &stackcollect.Profile{Start: began, Duration: time.Duration(seconds) * time.Second, Entries: entries}
	for _, e := range entries {
		p.Total.Add(e.Stats)
	}
	return p
}

func describe(p *stackcollect.Profile) (text string) {
	for _, e := range p.Entries {
		text += fmt.Sprintf("%s:%d/%d ", e.Stack[0].Function, e.Allocs, e.LiveObjects())
	}
	return text + fmt.Sprintf("%v+%v", p.Start.Sub(began), p.Duration)
}

func TestAllocationsAreDeltasAndLiveIsASnapshot(t *testing.T) {
	var tracker Tracker
	for _, step := range []struct {
		window *stackcollect.Profile
		want   string
	}{
		{window(1, entry("a", 10, 4), entry("b", 5, 1)), "a:10/4 b:5/1 0s+1s"},
		{window(3, entry("a", 10, 4), entry("b", 8, 0), entry("c", 2, 2)), "a:0/4 c:2/2 b:3/0 1s+2s"},
		{window(4, entry("a", 10, 0), entry("b", 8, 0), entry("c", 2, 2)), "c:0/2 3s+1s"},
		// The two allocations of c turn up under d, beside one new one.
		{window(5, entry("a", 15, 0), entry("b", 8, 0), entry("d", 3, 3)), "d:1/3 a:5/0 4s+1s"},
	} {
		if got := describe(tracker.Next(step.window)); got != step.want {
			t.Errorf("got %s, want %s", got, step.want)
		}
	}
}

func TestWhatTellsEntriesApart(t *testing.T) {
	for name, change := range map[string]func(*stackcollect.Entry){
		"type":     func(e *stackcollect.Entry) { e.Type = "T" },
		"tag":      func(e *stackcollect.Entry) { e.Tag = "T" },
		"labels":   func(e *stackcollect.Entry) { e.Labels = map[string]string{"k": "v"} },
		"line":     func(e *stackcollect.Entry) { e.Stack[0].Line++ },
		"caller":   func(e *stackcollect.Entry) { e.Stack = append(e.Stack, stackcollect.Frame{PC: 1}) },
		"off-heap": func(e *stackcollect.Entry) { e.OffHeap = true },
		"cut":      func(e *stackcollect.Entry) { e.Truncated = true },
	} {
		other := entry("a", 1, 1)
		change(&other)
		if got := new(Tracker).Next(window(1, entry("a", 1, 1), other)); len(got.Entries) != 2 {
			t.Errorf("entries that differ in %s were joined", name)
		}
	}
	sameLine := entry("a", 2, 1)
	sameLine.Stack[0].PC = 99
	if got := describe(new(Tracker).Next(window(1, entry("a", 1, 1), sameLine))); got != "a:3/2 0s+1s" {
		t.Errorf("two addresses of one line: %s", got)
	}
}

func TestIntervalsAddUpHoweverEntriesMove(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var tracker Tracker
		var counts [12]int64
		var sum, unplaced int64
		for second := range 30 {
			overflow := entry("overflow", 0, 0)
			overflow.Overflow = true
			var entries []stackcollect.Entry
			for i := range counts {
				counts[i] += random.Int64N(3) * random.Int64N(50)
				if e := entry(fmt.Sprint(i), counts[i], random.Int64N(counts[i]+1)); random.IntN(5) == 0 {
					overflow.Add(e.Stats)
				} else {
					entries = append(entries, e)
				}
			}
			whole := window(second, append(entries, overflow)...)
			whole.UnplacedObjects = int64(7 * second)
			interval := tracker.Next(whole)
			for _, e := range interval.Entries {
				if sum += e.Allocs; e.Allocs < 0 || e.AllocBytes != 10*e.Allocs {
					t.Fatalf("seed %d: an entry has %+v", seed, e.Stats)
				}
			}
			unplaced += interval.UnplacedObjects
			if sum != whole.Total.Allocs || unplaced != whole.UnplacedObjects || interval.Total.LiveBytes() != whole.Total.LiveBytes() {
				t.Fatalf("seed %d, second %d: intervals have %d allocations and %d live bytes; the window has %+v", seed, second, sum, interval.Total.LiveBytes(), whole.Total)
			}
		}
	}
}

func TestSamplingIsThatOfTheInterval(t *testing.T) {
	before, after := entry("a", 10, 5), entry("a", 30, 5)
	before.Sampling = stackcollect.Sampling{Samples: 1, AllocVariance: 100, LiveVariance: 50}
	after.Sampling = stackcollect.Sampling{Samples: 3, AllocVariance: 300, LiveVariance: 50}
	var tracker Tracker
	tracker.Next(window(1, before))
	if got, want := tracker.Next(window(2, after)).Entries[0].Sampling, (stackcollect.Sampling{Samples: 2, AllocVariance: 200, LiveVariance: 50}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
