package render

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/model"
)

// Note returns the sentence for a note. It may hold names from the profile, so a
// caller that prints it must make it safe.
func Note(n model.Note) string {
	if n.Text != "" {
		return n.Text
	}
	for _, sentenceOf := range [...]func(*model.Note) string{
		figuresNote, limitNote, windowNote, handlerNote, cNote, graphNote, fileNote, pprofNote, combinedNote, analysisNote,
	} {
		if sentence := sentenceOf(&n); sentence != "" {
			return sentence
		}
	}
	return string(n.Kind)
}

// Notes returns a sentence for each note.
func Notes(notes []model.Note) (sentences []string) {
	for _, n := range notes {
		sentences = append(sentences, Note(n))
	}
	return sentences
}

// SafeNotes is like Notes, for a caller that prints them.
func SafeNotes(notes []model.Note) []string {
	sentences := Notes(notes)
	for i := range sentences {
		sentences[i] = display.Safe(sentences[i])
	}
	return sentences
}

// nameAt returns one of a note's names, or "" if it lacks that.
func nameAt(n *model.Note, i int) string {
	if i < len(n.Names) {
		return n.Names[i]
	}
	return ""
}

func percent(share float64) string { return strconv.FormatFloat(100*share, 'f', 1, 64) + "%" }

func figuresNote(n *model.Note) string {
	switch n.Kind {
	case model.NoteNothingSampled:
		return nothingSampled(n)
	case model.NoteDiff:
		return "Figures are differences between two profiles."
	case model.NoteInterval:
		return "Allocations are those of one interval, and live memory is what remains of all intervals so far: " +
			"frees are only the difference, and may be negative."
	case model.NoteLiveIsNet:
		return "Live is net growth: frees of objects older than the window count against it."
	case model.NoteLiveRange:
		return "Live is between " + display.Bytes(n.Bytes) + " and " + display.Bytes(n.Of) +
			": the plain build cannot tell whether a line freed the window's objects or older ones. allochook can."
	case model.NoteAsOfLastGC:
		return "Live is as of the last collection; none was forced."
	case model.NoteBornMarked:
		return "On the plain build, what was allocated while that collection ran counts as live, " +
			"so a line that makes garbage fast may rank high. A forced collection, or allochook, tells them apart."
	case model.NoteBeforeFirstGC:
		return "No collection has finished in the window, so nothing is known to be live yet."
	case model.NoteMuchRecent:
		return display.Bytes(n.Bytes) + " is recent, and not in live: no collection has yet told whether it is garbage. " +
			"The value recent_space ranks by it."
	case model.NoteNeedsHooks:
		return "Peak and lifetimes need the hooked build (allochook)."
	case model.NoteUnplaced:
		return fmt.Sprintf("%d tiny objects shared a block with another, and are in no entry's count.", n.Count)
	case model.NoteBenchmarkTotals:
		if len(n.Names) == 1 {
			return "Figures are totals over " + display.Count(n.Count) + " operations of " + n.Names[0] + "."
		}
		return fmt.Sprintf("Figures are totals over all the operations of %d benchmarks, which are the tags. "+
			"'allocprof top' shows them per operation.", len(n.Names))
	case model.NoteUnlistedSize, model.NoteUnlistedGrowth:
		return unlisted(n)
	case model.NoteNotResident:
		return "Go holds more than RSS: " + display.Bytes(n.Bytes) + " was allocated but never written, or is swapped out. " +
			"It counts toward GOMEMLIMIT and the next collection, and takes RAM once it is written."
	}
	return ""
}

func nothingSampled(n *model.Note) string {
	switch {
	case n.Flags.Has(model.FlagNoGC):
		return "Nothing was sampled yet: the plain build sees an allocation only after a collection. " +
			"Leave out sampler.NoGC, or build with allochook."
	case n.Count == 1:
		return "Nothing was sampled: no object reached the heap. Run more work in the window, and inside sampler.Scope if OnlyScoped is set."
	}
	return "Nothing was sampled. Run more work in the window, or sample more often: sampler.Rate(1) records everything."
}

func limitNote(n *model.Note) string {
	switch n.Kind {
	case model.NoteOverflow:
		return fmt.Sprintf("The table of stacks was full: %d allocations are in the overflow entry%s.", n.Count,
			either(n.Flags.Has(model.FlagKeptLine), " of their line. They lost their outer callers"+sharesOf(n), ""))
	case model.NoteFolded:
		return fmt.Sprintf("There were too many distinct tags or labels: %d allocations are under %s%s. %s",
			n.Count, model.Folded, sharesOf(n), whatWasFolded(n))
	case model.NoteCutStacks:
		return "Deep stacks are cut" + sharesOf(n) + ", so outer callers get too little: " + either(n.Flags.Has(model.FlagAtMaxDepth),
			"128 frames is the most that can be kept.", "sampler.Depth or ALLOCPROF_DEPTH keeps up to 128 frames.")
	case model.NoteLostSamples:
		return fmt.Sprintf("The profiler ran short of memory: %d samples%s are left out.", n.Count, ofC(n))
	case model.NoteRoundedSizes:
		return "There were too many distinct sizes: those of " + display.Bytes(n.Bytes) +
			" in objects above 512 KiB are rounded, by at most 3 %."
	case model.NoteUnfollowed:
		return fmt.Sprintf("Too many sampled blocks were live outside the Go heap: %d were not followed, "+
			"and count as live even if freed. Use a larger Rate.", n.Count)
	case model.NoteTimelineIsPart:
		return "The timeline follows only the largest stacks: " + percent(n.Share) + " of live memory is in its total alone."
	case model.NoteScopeTooDeep:
		return fmt.Sprintf("%d allocations were over %d frames deep, so a Scope around them may have been missed.", n.Count, n.Of)
	case model.NoteCTableFull:
		return fmt.Sprintf("The table of C stacks was full: %d allocations whose scope is unknown are left out. Raise MaxStacks.", n.Count)
	}
	return ""
}

func ofC(n *model.Note) string { return either(n.Flags.Has(model.FlagOfC), " of C allocations", "") }

func sharesOf(n *model.Note) string {
	of := func(share float64, whole string) string {
		return either(share > 0, either(share < 0.001, "under 0.1%", percent(share))+" of "+whole, "")
	}
	shares := joinNonEmpty(" and ", of(n.Share, "live"), of(n.AllocShare, "allocated"))
	return either(shares != "", " for "+shares+" bytes", "")
}

func whatWasFolded(n *model.Note) string {
	const mostKeys = 3
	var lost []string
	for _, key := range n.Names[:min(len(n.Names), mostKeys)] {
		lost = append(lost, fmt.Sprintf("the value of the label %q", key))
	}
	if n.Flags.Has(model.FlagLostLabels) || len(n.Names) > mostKeys {
		lost = append(lost, "their labels")
	}
	advice := either(len(lost) > 0, " sampler.Labels or ALLOCPROF_LABELS chooses the keys to keep.", "")
	if n.Flags.Has(model.FlagLostTag) {
		lost = append(lost, "their tag")
	}
	return "They lost " + strings.Join(lost, ", or ") + "." + advice
}
