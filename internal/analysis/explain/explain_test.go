package explain

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/testkit/histories"
)

const mib = 1 << 20

// want checks that the screen has the words in order, and lacks those that start with "!".
func want(t *testing.T, e *Evidence, words ...string) {
	t.Helper()
	screen := Find(e, DefaultSuspects).Text()
	rest := strings.Join(strings.Fields(screen), " ")
	for _, word := range words {
		word, isAbsent := strings.CutPrefix(word, "!")
		if _, after, found := strings.Cut(rest, word); isAbsent && strings.Contains(screen, word) || !isAbsent && !found {
			t.Fatalf("want %q (absent: %v) in:\n%s", word, isAbsent, screen)
		} else if found {
			rest = after
		}
	}
}

// stack is the objects of 1 KiB from one stack, with their MiB at each second.
type stack struct {
	calls string // leaf first
	index.Attributes
	mib func(second int) float64
}

func level(mib float64) func(int) float64 { return func(int) float64 { return mib } }
func rising(second int) float64           { return float64(second) }

func frames(b *index.Builder, calls string) (numbers []uint32) {
	for name := range strings.FieldsSeq(calls) {
		f := index.Frame{Function: name, File: "app/main.go", Line: len(name)}
		if !strings.Contains(name, ".") {
			f.File, f.Line = "", 0
		}
		numbers = append(numbers, b.Frame(f))
	}
	return numbers
}

func objects(bytes int64) index.Sum {
	return index.Sum{Stats: index.Stats{Allocs: bytes >> 10, AllocBytes: bytes}}
}

// recording is 20 seconds with a GC in each. account may be nil.
func recording(account func(second int) index.Account, stacks ...stack) *index.Index {
	const seconds = 20
	b, timeline, last := index.NewBuilder(0), index.TimelineBuilder{}, index.Account{}
	for second := 1; second <= seconds; second++ {
		elapsed := time.Duration(second) * time.Second
		if account != nil {
			last = account(second)
			last.RSS = last.Size()
		}
		timeline.Begin(index.Moment{Time: histories.Start.Add(elapsed), Elapsed: elapsed, Collection: int64(second), Account: last}, 0)
		for _, s := range stacks {
			row, bytes := b.Row(frames(b, s.calls), s.Attributes, 1024), int64(s.mib(second)*mib)
			if !s.OffHeap {
				timeline.Add(row, bytes, 0)
			}
			if second == seconds {
				b.Add(row, objects(bytes))
			}
		}
	}
	x := b.Index()
	if x.Rate, x.Start = 1, histories.Start; account != nil {
		x.SetProcess(index.Process{End: last})
	}
	timeline.Finish(x)
	return x
}

// holding is objects of 1 KiB on a path, whose steps are apart by "|".
type holding struct {
	path, calls, typeName string
	mib                   float64
}

func graph(second int, all ...holding) *index.Index {
	b := index.NewBuilder(0)
	for _, h := range all {
		var path *index.Holder
		for step := range strings.SplitSeq(h.path, "|") {
			path = b.Holder(path, index.Step{Text: step})
		}
		b.Add(b.Row(frames(b, h.calls), index.Attributes{Type: h.typeName, Holder: path}, 0), objects(int64(h.mib*mib)))
	}
	b.Index().Start = histories.Start.Add(time.Duration(second) * time.Second)
	return b.Index()
}

func typed(name string) index.Attributes { return index.Attributes{Type: name} }

func TestALeakOfManyLinesIsOneSuspectWithItsHolder(t *testing.T) {
	const order, text = "main.decode main.serve", "reflect.New encoding/json.Unmarshal main.decode main.serve"
	e := &Evidence{
		Heap: recording(nil, stack{order, typed("main.Order"), rising}, stack{text, typed("string"), func(s int) float64 { return 3 * rising(s) }},
			stack{"main.load", typed("[]byte"), level(500)}),
		Held: graph(20, holding{"main.audit|[key]", order, "main.Order", 20}, holding{"main.audit|[key]|.Note", text, "string", 60},
			holding{"main.catalog|[i]", "main.load", "[]byte", 500}),
	}
	want(t, e, "Growing by 4.00 MiB/s.", "1. 80.0 MiB in 20,480 main.Order, growing by 4.00 MiB/s since the start", "held by main.audit[key].Note",
		"made at main.decode main.go:11 ← main.serve main.go:10", "not seen to grow: 2. 500 MiB", "main.catalog[i]", "!3. ", "!json", "!What holds")

	// A graph from halfway gives the holders, and the recording the sizes.
	e.Held, e.HeldIsOlder = graph(10, holding{"main.audit|[key]", order, "main.Order", 10}, holding{"main.audit|[key]|.Note", text, "string", 30}), true
	want(t, e, "1. 80.0 MiB of string and main.Order, growing", "held by main.audit[key].Note", "2. 500 MiB of []byte made at main.load")
}

func TestACacheOfTheSameObjectsIsNotBlamed(t *testing.T) {
	const calls = "main.decode"
	at := func(second int) *index.Index {
		return graph(second, holding{"main.cache|[key]", calls, "string", 100}, holding{"main.audit|[key]", calls, "string", rising(second)})
	}
	e := &Evidence{Heap: recording(nil, stack{calls, typed("string"), func(s int) float64 { return 100 + rising(s) }}), Held: at(20)}
	want(t, e, "1. 20.0 MiB of string, growing", "held by main.audit[key] or by main.cache[key]: 100 MiB", "Which of them grows?")
	e.Earlier = func() *index.Index { return at(10) }
	want(t, e, "1. 20.0 MiB of string, growing", "held by main.audit[key]", "!or by", "!Which of them")

	// The cache's swings hide the leak from the timeline, but not from two graphs.
	e.Heap = recording(nil, stack{calls, typed("string"), func(s int) float64 { return 100 + 80*math.Sin(float64(s*s)) + rising(s) }})
	want(t, e, "Up by 10.0 MiB between two graphs", "1. 20.0 MiB of string, which is 10.0 MiB more than 10.0s before held by main.audit[key]")
	e.Earlier, e.ForRivals = nil, "Ask again."
	want(t, e, "Nothing is growing", "swings of its line", "Is one hidden by another from the same line? Ask again.")
}

func TestALeakInsideALargeCollectionIsSetApart(t *testing.T) {
	want(t, &Evidence{
		Heap: recording(nil, stack{"main.log", typed("string"), rising}, stack{"main.accept", typed("[]byte"), level(900)}),
		Held: graph(20, holding{"main.conns|[i]|.history", "main.log", "string", 20}, holding{"main.conns|[i]|.buffer", "main.accept", "[]byte", 900}),
	}, "1. 20.0 MiB of string, growing", "main.conns[i].history", "2. 900 MiB", "main.conns[i].buffer")
}

func TestAGraphWithNoSamplesIsMatchedByType(t *testing.T) {
	want(t, &Evidence{
		Heap: recording(nil, stack{"main.decode", typed("main.Order"), rising}, stack{"main.load", typed("main.Page"), level(50)},
			stack{"main.a", typed("string"), level(30)}, stack{"main.b", typed("string"), level(30)}),
		Held: graph(20, holding{"main.audit|[key]", "", "main.Order", 20}, holding{"main.pages|[i]", "", "main.Page", 50},
			holding{"main.names|[i]", "", "string", 30}, holding{"main.words|[i]", "", "string", 30}),
	}, "growing", "main.audit[key] made at main.decode", "main.pages[i] made at main.load", "!main.a ", "!main.b ")
}

func TestGrowthThatNoOneLineShows(t *testing.T) {
	swinging := func(s int) float64 { return 300 + 200*math.Sin(float64(s*s)) }
	want(t, &Evidence{Heap: recording(nil, stack{"main.read main.upload", typed("[]byte"), swinging}, stack{"main.read main.login", typed("[]byte"), rising})},
		"1. 20.0 MiB of []byte, growing by 1.00 MiB/s", "main.login")

	var thin []stack
	for i := range 100 {
		thin = append(thin, stack{fmt.Sprint("main.field", i), typed("string"), func(s int) float64 { return rising(s) / 512 }})
	}
	want(t, &Evidence{Heap: recording(nil, thin...)}, "Growing by 200 KiB/s", "What else grows? 95 more")
}

func TestPartsOfTheProcess(t *testing.T) {
	outside := func(s int) index.Account { return index.Account{Live: mib, Outside: int64(300+5*s) * mib} }
	want(t, &Evidence{Heap: recording(outside)}, "1. 400 MiB outside Go, growing by 5.00 MiB/s", "sampler/cmalloc", "!What holds")

	inC := index.Attributes{OffHeap: true}
	want(t, &Evidence{Heap: recording(outside, stack{"zcalloc init2 setup deflateInit main.compress main.serve", inC, level(100)}, stack{"open main.start", inC, level(300)})},
		"1. 100 MiB outside Go, growing by 5.00 MiB/s", "made at zcalloc ← init2 ← … ← deflateInit ← main.compress main.go:13", "2. 300 MiB outside Go", "!cmalloc")

	healthy := func(int) index.Account {
		return index.Account{Live: 500 * mib, Recent: 100 * mib, Free: 400 * mib, Files: 30 * mib}
	}
	want(t, &Evidence{Heap: recording(healthy, stack{"main.load", typed("[]byte"), level(500)})}, "RSS 1.01 GiB", "Nothing is growing", "1. 500 MiB", "!2. ")
}

func TestABurstJustBeforeTheKill(t *testing.T) {
	b := index.NewBuilder(0)
	b.Add(b.Row(frames(b, "main.load"), typed("[]byte"), 0), objects(100*mib))
	burst := objects(900 * mib)
	burst.RecentObjects, burst.RecentBytes = burst.Allocs, burst.AllocBytes
	b.Add(b.Row(frames(b, "io.ReadAll main.upload"), typed("[]byte"), 0), burst)
	b.Index().SetProcess(index.Process{End: index.Account{RSS: 110 * mib, Live: 100 * mib, Recent: 10 * mib}})
	want(t, &Evidence{Heap: b.Index(), Ended: true, Held: graph(0, holding{"main.pages|[i]", "main.load", "[]byte", 100}), HeldIsOlder: true},
		"RSS 110 MiB", "1. 900 MiB allocated since the last GC made at main.upload", "2. 100 MiB", "main.pages[i]", "had grown to 1000 MiB")
}

func TestSeededHistories(t *testing.T) {
	var leaks, found, alarms int
	for seed := range uint64(120) {
		c := histories.Seeded(seed)
		f := Find(Of(c.Record(4096, seed)), DefaultSuspects)
		first := f.Suspects[0]
		if c.LeakBytes == 0 && !strings.HasPrefix(f.Verdict, "Nothing is growing") {
			alarms++
		}
		if c.LeakBytes > 0 {
			if leaks++; first.Growing && strings.Contains(first.Headline, "main.Subject") {
				found++
			}
		}
	}
	if found < leaks*9/10 || alarms > 3 {
		t.Errorf("%d of %d leaks are listed first, with %d false alarms", found, leaks, alarms)
	}
}

func TestWhatOnlyLooksLikeALeak(t *testing.T) {
	for _, shape := range []func(int) float64{
		func(s int) float64 { return min(rising(s), 10) },
		func(s int) float64 { return float64(s % 7) },
		func(s int) float64 { return 1 + max(20-10*math.Abs(float64(s-15)), 0) },
	} {
		want(t, &Evidence{Heap: recording(nil, stack{"main.fill", typed("[]byte"), shape})}, "Nothing is growing over 19.0s", "!growing by")
	}
}

func TestAMapBetweenTwoDoublingsIsNotCleared(t *testing.T) {
	doublingUntil := func(last int, typeName string) *Evidence {
		return &Evidence{Heap: recording(nil, stack{"main.remember", typed(typeName), func(s int) float64 {
			return math.Exp2(math.Floor(math.Log2(float64(min(s, last)) / 3)))
		}})}
	}
	want(t, doublingUntil(20, "map[int]int"), "Too short to tell whether the map made at main.remember", "4.00 MiB at 12.0s, and would again at about 24.0s", "Is it growing?")
	want(t, doublingUntil(6, "map[int]int"), "Nothing is growing")
	want(t, doublingUntil(20, "main.Page"), "Nothing is growing")
}

func TestAnyNamesFitTheScreenAndStayText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	name := func() string {
		return "main." + strings.Repeat([]string{"a", "é", "\x1b[2J", "[", "/v2."}[r.IntN(5)], 1+r.IntN(4))
	}
	for range 200 {
		var stacks []stack
		var held []holding
		for range r.IntN(12) {
			calls, typeName := strings.Repeat(name()+" ", r.IntN(6)), name()
			stacks = append(stacks, stack{calls, typed(typeName), []func(int) float64{rising, level(0), level(9)}[r.IntN(3)]})
			held = append(held, holding{name() + "|[i]|" + name(), calls, typeName, float64(r.IntN(30))})
		}
		e := &Evidence{Heap: recording(nil, stacks...), Held: graph(20, held...), HeldIsOlder: r.IntN(2) == 0}
		screen := Find(e, DefaultSuspects).Text()
		for line := range strings.Lines(screen) {
			if utf8.RuneCountInString(line) > Width+1 || strings.Contains(line, "\x1b") || strings.Count(screen, "\n") > ScreenLines {
				t.Fatalf("%q in:\n%s", line, screen)
			}
		}
		if again := Find(e, DefaultSuspects).Text(); again != screen {
			t.Fatalf("two answers:\n%s\n%s", screen, again)
		}
		if joined := e.Joined(); joined.Total.LiveBytes() != e.Held.Total.LiveBytes() || joined.Timeline != e.Heap.Timeline {
			t.Fatalf("the joined profile has %+v", joined.Total)
		}
	}
}
