package pproflabel

import (
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/index"
)

// factsPrefix starts the comment that says, for programs, what the caveats say
// for people. pprof hides a comment that starts with "#". The number is the
// version of our labels and comments: files of version 1 have no such comment,
// and their label Bytes is a mean.
const factsPrefix = "#allocprof 2"

type flag struct {
	word string
	set  *bool
}

func flagsOf(f *index.Facts) []flag {
	return []flag{{"diff", &f.IsDiff}, {"live-is-net", &f.LiveIsNet}, {"as-of-last-gc", &f.AsOfLastGC}, {"before-first-gc", &f.BeforeFirstGC}}
}

// FactsComment returns the comment for a profile's flags.
func FactsComment(f *index.Facts) string {
	comment := factsPrefix
	for _, flag := range flagsOf(f) {
		if *flag.set {
			comment += " " + flag.word
		}
	}
	return comment
}

// ReadFactsComment reports whether comment is from [FactsComment], and if so
// sets the flags that it names. It skips words that it does not know.
func ReadFactsComment(comment string, into *index.Facts) bool {
	words, ok := strings.CutPrefix(comment+" ", factsPrefix+" ")
	for _, flag := range flagsOf(into) {
		*flag.set = *flag.set || ok && slices.Contains(strings.Fields(words), flag.word)
	}
	return ok
}
