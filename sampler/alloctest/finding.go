package alloctest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/stackcollect"
)

const shownStacks = 4

// finding is a failed check.
type finding struct {
	headline string
	items    []item
	runs     int // that the items' figures are spread over, or 0
	rankBy   stackcollect.Value
	notes    []string
	profile  *stackcollect.Profile
	callers  []stackcollect.Frame // of the check
	held     *index.Index         // the whole heap by holder, or nil
}

// item is one line of figures, and the stack that is printed under it.
type item struct {
	kind     string
	calls    []string
	stackKey string // if it is in the Go heap
	amount
}

type amount struct{ bytes, objects, goroutines int64 }

func (a *amount) add(more amount) {
	a.bytes, a.objects, a.goroutines = a.bytes+more.bytes, a.objects+more.objects, a.goroutines+more.goroutines
}

func (f *finding) add(at *site, u stackcollect.Usage) {
	if f.callers == nil {
		f.callers = callers()
	}
	next := item{kind: kindOf(at), calls: formatStack(at, f.callers), amount: amount{bytes: u.Bytes, objects: max(0, u.Objects)}}
	if at.entryPoint != "" {
		next.objects, next.goroutines = 0, u.Objects
	}
	if at.inGoHeap() {
		next.stackKey = stackKey(len(at.stack), func(i int) (string, int) { return at.stack[i].Function, at.stack[i].Line })
	}
	f.items = append(f.items, next)
}

func (f *finding) noteIf(holds bool, note string) {
	if holds {
		f.notes = append(f.notes, note)
	}
}

func (f *finding) total() amount { return sumOf(f.items) }

func sumOf(items []item) (sum amount) {
	for _, it := range items {
		sum.add(it.amount)
	}
	return sum
}

// bytesPerRun returns 0 for a nil finding.
func (f *finding) bytesPerRun() float64 {
	if f == nil {
		return 0
	}
	return float64(f.total().bytes) / float64(f.runs)
}

func (f *finding) fail(t testing.TB) {
	t.Helper()
	dir, name := profileDir(t), t.Name()
	if path, err := aside(func() (string, error) { return saveProfile(dir, name, f.profile, f.rankBy) }); err != nil {
		t.Errorf("%s\nThe profile could not be saved: %v", f, err)
	} else {
		t.Errorf("%s\nTo see whole stacks: go tool pprof -http=localhost: %s", f, shellWord(path))
	}
}

func (f *finding) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n", f.headline)
	perRun := " per run"
	if f.runs == 0 {
		perRun = ""
	}
	stacks := f.byStack()
	shown := min(len(stacks), shownStacks)
	var above []string
	for _, items := range stacks[:shown] {
		text.WriteString("\n")
		for _, it := range items {
			fmt.Fprintf(&text, "%s%s%s\n", f.amount(it.amount), perRun, it.kind)
		}
		text.WriteString(strings.Join(abridge(items[0].calls, above), ""))
		above = items[0].calls
		for _, path := range f.holdersOf(above) {
			fmt.Fprintf(&text, "  held by %s\n", path)
		}
	}
	if rest := stacks[shown:]; len(rest) > 0 {
		fmt.Fprintf(&text, "\n%s%s at %s\n", f.amount(sumOf(slices.Concat(rest...))), perRun, plural(float64(len(rest)), "more stack"))
	}
	if len(f.notes) > 0 {
		fmt.Fprintf(&text, "\n%s\n", strings.Join(f.notes, "\n"))
	}
	return text.String()
}

// byStack groups the items that print the same stack, with one item for each
// kind. The biggest come first.
func (f *finding) byStack() [][]item {
	groups := map[string][]item{}
	for _, it := range f.items {
		stack := strings.Join(it.calls, "")
		group := groups[stack]
		if i := slices.IndexFunc(group, func(other item) bool { return other.kind == it.kind }); i >= 0 {
			group[i].add(it.amount)
		} else {
			groups[stack] = append(group, it)
		}
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b item) int { return cmp.Or(f.biggerFirst(a.amount, b.amount), strings.Compare(a.kind, b.kind)) })
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []item) int {
		return cmp.Or(f.biggerFirst(sumOf(a), sumOf(b)), slices.Compare(a[0].calls, b[0].calls))
	})
}

func (f *finding) biggerFirst(a, b amount) int {
	if !f.rankBy.IsBytes() && a.objects != b.objects {
		return cmp.Compare(b.objects, a.objects)
	}
	return cmp.Compare(b.bytes, a.bytes)
}

// amount returns the likes of "1,024 B in 1 object".
func (f *finding) amount(a amount) string {
	runs := float64(max(1, f.runs))
	var parts []string
	if a.objects > 0 {
		parts = append(parts, plural(float64(a.objects)/runs, "object"))
	}
	if a.goroutines > 0 {
		parts = append(parts, plural(float64(a.goroutines)/runs, "goroutine"))
	}
	if len(parts) == 0 {
		return decimal(float64(a.bytes)/runs) + " B of growth"
	}
	return decimal(float64(a.bytes)/runs) + " B in " + strings.Join(parts, " and ")
}

func kindOf(at *site) (kind string) {
	if at.typeName != "" {
		kind = ", of type " + display.Safe(at.typeName)
	}
	switch {
	case at.entryPoint != "":
		kind += ", still at"
	case at.offHeap:
		kind += ", outside the Go heap"
	case at.foreign:
		kind += ", on another goroutine"
	}
	return kind
}

func plural(n float64, noun string) string {
	if text := decimal(n); text != "1" {
		return text + " " + noun + "s"
	}
	return "1 " + noun
}

// decimal prints two decimals, or two significant digits of a small number, and
// no trailing zeros.
func decimal(n float64) string {
	decimals := 2
	if n > 0 && n < 0.1 {
		decimals = 1 - int(math.Floor(math.Log10(n)))
	}
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(n, 'f', decimals, 64), ".")
	count, _ := strconv.ParseInt(whole, 10, 64)
	return strings.TrimSuffix(display.Count(count)+"."+strings.TrimRight(fraction, "0"), ".")
}
