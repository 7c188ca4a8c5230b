package dump_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

var (
	dotNode = regexp.MustCompile(`(?m)^\t(n\d+) \[label="((?:[^"\\]|\\.)*)" fontsize=\d+ fillcolor="#[0-9a-f]{6}"\];$`)
	dotEdge = regexp.MustCompile(`(?m)^\t(n\d+) -> (n\d+) \[label=" *([^"]*)" penwidth=[\d.]+ weight=\d+ style=(\w+)\];$`)
)

// drawn returns the labels of a graph's boxes, and its arrows.
func drawn(t *testing.T, p *stackcollect.Profile, opts ...dump.Option) (boxes, arrows []string) {
	t.Helper()
	dot := dumped(t, dump.DOT, p, opts...)
	names := map[string]string{}
	for _, m := range dotNode.FindAllStringSubmatch(dot, -1) {
		names[m[1]], _, _ = strings.Cut(m[2], `\n`)
		boxes = append(boxes, strings.ReplaceAll(m[2], `\n`, "|"))
	}
	for _, m := range dotEdge.FindAllStringSubmatch(dot, -1) {
		if names[m[1]] == "" || names[m[2]] == "" {
			t.Errorf("an end of this arrow has no box: %s", m[0])
		}
		arrows = append(arrows, fmt.Sprintf("%s > %s %s %s", names[m[1]], names[m[2]], m[3], m[4]))
	}
	const otherLines = 5
	if lines := strings.Count(dot, "\n"); lines != otherLines+len(boxes)+len(arrows) {
		t.Errorf("%d boxes and %d arrows in %d lines:\n%s", len(boxes), len(arrows), lines, dot)
	}
	return boxes, arrows
}

func requireLines(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestDOTCountsRecursionOnce(t *testing.T) {
	live := profiletest.Live
	boxes, arrows := drawn(t, profiletest.Of(live(300, "b", "b", "a", "b", "a", "main"), live(100, "a", "main")))
	requireLines(t, boxes, "a|100 B (25.0%)|cum 400 B (100.0%)", "main|cum 400 B (100.0%)", "b|300 B (75.0%)")
	requireLines(t, arrows, "main > a 400 B solid", "a > b 300 B solid", "b > a 300 B solid")
}

func TestDOTSkipsFunctionsThatOnlyPassOn(t *testing.T) {
	live := profiletest.Live
	p := profiletest.Of(live(900, "big", "c", "b", "a", "main"), live(100, "small", "main"))
	_, arrows := drawn(t, p, dump.Limit(3))
	requireLines(t, arrows, "main > big 900 B dashed", "main > small 100 B solid")
	requireContains(t, dumped(t, dump.DOT, p, dump.Limit(3)), "3 of 6 functions")
}

func TestDOTOfADiff(t *testing.T) {
	boxes, _ := drawn(t, grewAndShrank())
	requireLines(t, boxes, "main.main|cum +2.00 KiB (50.0%)", "main.grew|+3.00 KiB (75.0%)", "main.shrank|-1.00 KiB (-25.0%)")
}

func TestDOTOfALargeProfileStaysSmall(t *testing.T) {
	p := profiletest.Large(3000)
	p = stackcollect.Merge(p, profiletest.Of(profiletest.Live(p.Total.LiveBytes()/20, "main.hog", "main.main")))
	boxes, arrows := drawn(t, p)
	if len(boxes) != 36 || len(arrows) > 90 {
		t.Errorf("%d boxes and %d arrows", len(boxes), len(arrows))
	}
	requireContains(t, strings.Join(boxes, "\n"), "main.hog|")
}

func TestDOTNames(t *testing.T) {
	for name, want := range map[string]string{
		`a&lt;b\N`: `a&amp;lt;b\\N`,
		"github.com/example/project/store.(*Cache).Put":         "store.(*Cache).Put",
		"example.com/store.(*ConcurrentCache).PutIfNotPresent2": "store.(*ConcurrentCache).|PutIfNotPresent2",
		strings.Repeat("世", 500):                                strings.Repeat(strings.Repeat("世", 36)+"|", 3) + strings.Repeat("世", 35) + "…",
	} {
		boxes, _ := drawn(t, profiletest.Of(profiletest.Live(1, name)))
		requireLines(t, boxes, want+"|1 B (100.0%)")
	}
}

func TestDOTIsWellFormed(t *testing.T) {
	for seed := range uint64(100) {
		drawn(t, profiletest.Random(seed), dump.Limit(int(seed%6)))
	}
}
