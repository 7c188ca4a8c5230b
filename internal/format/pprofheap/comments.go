package pprofheap

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/format/pproflabel"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/stackcollect"
)

// originComment is the first comment that dump.Pprof writes.
var originComment = regexp.MustCompile(`^(?:Engine: [^,]*, )?Rate: (?:\d+ \(|unknown)`)

func writtenByUs(comments []string) bool {
	return len(comments) > 0 && originComment.MatchString(comments[0])
}

// restoreFacts undoes dump.Pprof, which writes how a profile was recorded and its
// caveats as comments.
func restoreFacts(p *stackcollect.Profile, comments []string) {
	for fact := range strings.SplitSeq(comments[0], ", ") {
		name, value, _ := strings.Cut(fact, ": ")
		duration, err := time.ParseDuration(value)
		switch {
		case name == "Engine":
			p.Engine = value
		case name == "Window" && err == nil && p.Duration == 0:
			p.Duration = duration
		case name == "PeakAt" && err == nil && p.HasPeak:
			p.PeakTime = p.Start.Add(duration)
		}
	}
	says := func(marked stackcollect.Profile) bool { return slices.Contains(comments, marked.Caveats()[0]) }
	p.IsDiff = p.IsDiff || says(stackcollect.Profile{IsDiff: true})
	p.LiveIsNet = says(stackcollect.Profile{LiveIsNet: true})
	p.AsOfLastGC = says(stackcollect.Profile{AsOfLastGC: true})
	var facts index.Facts
	pproflabel.ReadFactsComment(comments[len(comments)-1], &facts)
	p.AsOfLastGC, p.BeforeFirstGC = p.AsOfLastGC || facts.AsOfLastGC, facts.BeforeFirstGC
}

// addNotes keeps the comments that the profile's caveats do not already say.
func addNotes(p *stackcollect.Profile, comments []string) {
	said := map[string]bool{"": true}
	for _, caveat := range p.Caveats() {
		said[caveat] = true
	}
	for _, comment := range comments {
		if !said[comment] && !originComment.MatchString(comment) && !pproflabel.ReadFactsComment(comment, new(index.Facts)) {
			said[comment] = true
			p.Notes = append(p.Notes, comment)
		}
	}
}

// foldComments puts another tool's comments in one note. Some tools write dozens,
// which would push the figures off the screen.
func foldComments(p *stackcollect.Profile, comments []string) {
	const shown = 160 // characters
	comments = slices.DeleteFunc(slices.Clone(comments), func(comment string) bool { return strings.TrimSpace(comment) == "" })
	if len(comments) == 0 {
		return
	}
	text := strings.Join(strings.Fields(strings.Join(comments, "; ")), " ")
	if start := fmt.Sprintf("%.*s", shown, text); start != text {
		text = start + "... ('go tool pprof -comments' prints them all)"
	}
	p.Notes = append(p.Notes, "The file's comments: "+text)
}
