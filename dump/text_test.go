package dump_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

func TestTextLayout(t *testing.T) {
	requireText(t, dumped(t, dump.Text, profiletest.Shop(), dump.Limit(2)), strings.ReplaceAll(`
TOTAL|Allocs: 1020|Frees: 204|CurrentSize: 102400|AllocSize: 4309504|PeakSize: 2129152
Engine: hooked|Rate: 4096 (figures are estimates)|Window: 2s|PeakAt: 500ms
Note: The table of stacks was full: 2 allocations are in the overflow entry.
Note: Deep stacks are cut for 6.0% of live and 0.1% of allocated bytes, so outer callers get too little: sampler.Depth or ALLOCPROF_DEPTH keeps up to 128 frames.
Note: The top 2 of 6 stacks are listed; the total covers all.

STACK #1: acme|Allocs: 1000|Frees: 200|CurrentSize: 51200|AllocSize: 64000|PeakSize: 32000|Type: main.Order|Labels: route=/orders, type=bulk|Samples: 16|CurrentError: 12800|AllocError: 16000|MeanAge: 0.5|FreedByAge: 0=150 2-3=50
0000000000402030|main.newOrder +48|shop/main.go:30|◀ your line
0000000000402020|main.serve +32|shop/main.go:20
0000000000401010|main.main +16|shop/main.go:10

STACK #2: acme|Allocs: 1|Frees: 0|CurrentSize: 32768|AllocSize: 32768|PeakSize: 0|Memory: off-heap
0000000000405060|main.mapArena +96|shop/main.go:60|◀ your line
0000000000401010|main.main +16|shop/main.go:10
`, "|", "\t"))
}

func TestTextMarksCutAndOverflow(t *testing.T) {
	requireContains(t, dumped(t, dump.Text, profiletest.Shop()), "AllocSize: 6144\tPeakSize: 0\tStack: cut\n", "AllocSize: 2048\tPeakSize: 0\tStack: overflow\n")
}

func TestTextByPeakNamesASpikeThatHasGone(t *testing.T) {
	got := dumped(t, dump.Text, profiletest.Shop(), dump.ByValue(stackcollect.PeakSpace), dump.Limit(1))
	requireContains(t, got, "STACK #1: (none)\tAllocs: 4\tFrees: 4\tCurrentSize: 0\tAllocSize: 4194304\tPeakSize: 2097152", "\tmain.export +80\t")
}

func TestTextOfAFrameWithOnlyAnAddress(t *testing.T) {
	e := profiletest.Live(8)
	e.Stack = []stackcollect.Frame{{PC: 0xffffffff8100abcd}}
	requireContains(t, dumped(t, dump.Text, profiletest.Of(e)), "\nFFFFFFFF8100ABCD\t0xffffffff8100abcd\n")
}

func TestTextFormattersCannotBreakTheLayout(t *testing.T) {
	got := dumped(t, dump.Text, profiletest.Shop(),
		dump.FormatTag(func(tag string) string { return "[" + tag + "]\n" }),
		dump.FormatSize(func(bytes int64) string { return fmt.Sprintf("%d\tK", bytes>>10) }))
	requireContains(t, got, `STACK #1: [acme]\n`+"\t", `STACK #4: []\n`+"\t", `CurrentSize: 100\tK`, `CurrentError: 12\tK`)
}

func TestTextMarksTheInnermostLineOfTheUsers(t *testing.T) {
	e := profiletest.Live(8)
	e.Stack = []stackcollect.Frame{{PC: 1, Function: "strings.Repeat"}, {PC: 2, Function: "main.render"}, {PC: 3, Function: "main.main"}}
	requireContains(t, dumped(t, dump.Text, profiletest.Of(e)), "\tstrings.Repeat\n", "\tmain.render\t◀ your line\n", "\tmain.main\n")
}

func TestNoDeeperStacksAreAdvisedThanCanBeKept(t *testing.T) {
	deep := stackcollect.Entry{Stats: stackcollect.Stats{Allocs: 1, AllocBytes: 8}, Stack: make([]stackcollect.Frame, 128), Truncated: true}
	text := dumped(t, dump.Text, &stackcollect.Profile{Total: deep.Stats, Entries: []stackcollect.Entry{deep}})
	if !strings.Contains(text, "too little: 128 frames is the most that can be kept.\n") {
		t.Errorf("the dump is:\n%s", text)
	}
}
