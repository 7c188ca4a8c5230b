package growth

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// Text returns the verdict on a profile that has a timeline, with up to limit
// findings, or all if limit is 0.
func Text(x *index.Index, opts Options, limit int) string {
	r, moments := Find(x, opts), x.Timeline.Moments
	last := &moments[len(moments)-1]
	var text strings.Builder
	fmt.Fprintf(&text, "Timeline of %s, to %s: %s live", Duration(last.Elapsed), wallTime(last), display.Bytes(x.Timeline.Total.At(len(moments)-1)))
	if last.Account.RSS > 0 {
		fmt.Fprintf(&text, ", RSS %s", display.Bytes(last.Account.RSS))
	}
	if bytes, name := x.Process.Limit(); bytes > 0 {
		fmt.Fprintf(&text, ", %s %s", name, display.Bytes(bytes))
	}
	text.WriteString("\n")
	for _, note := range slices.Concat(r.notes(x), x.Notes) {
		fmt.Fprintf(&text, "Note: %s\n", display.Safe(note))
	}
	text.WriteString("\n")
	if len(r.Findings) > 0 {
		r.writeTable(&text, x, opts.By, cmp.Or(limit, len(r.Findings)))
		text.WriteString("\n")
	}
	for _, sentence := range r.conclusions(x) {
		fmt.Fprintln(&text, sentence)
	}
	return text.String()
}

func (r *Report) notes(x *index.Index) (notes []string) {
	moments := x.Timeline.Moments
	if r.Paused > 0 {
		notes = append(notes, "Rates leave out "+Duration(r.Paused)+" with no moments, in which the process slept or the clock jumped.")
	}
	first, last := &moments[0], &moments[len(moments)-1]
	if drift := (last.Time.Sub(first.Time) - (last.Elapsed - first.Elapsed)).Abs(); !first.Time.IsZero() && drift > time.Second+last.Elapsed/100 {
		notes = append(notes, "The wall clock jumped by "+Duration(drift)+", or the machine slept. Rates and durations go by the time that the process ran.")
	}
	if x.Engine == index.EnginePlain {
		notes = append(notes, "Plain build: live figures lag by a collection or two, so growth began a little earlier than shown.")
	}
	return notes
}

func (r *Report) conclusions(x *index.Index) (sentences []string) {
	switch {
	case !r.HeapJudged:
		sentences = append(sentences, fmt.Sprintf("Too short to tell what grows in the heap: that takes figures from %d collections over %s, and this has %d.",
			LeastCollections, LeastDuration, r.Collections),
			"Run for longer, or collect more often with a lower GOGC. 'allocprof top' shows what is large now.")
	case len(r.Findings) == 0:
		sentences = append(sentences, "Nothing keeps growing. Growth of under about "+display.Bytes(r.Least)+" in all would not show.")
	}
	if f := r.Process; f != nil {
		sentence := fmt.Sprintf("RSS has grown by %s since %s", Rate(f.Rate), Duration(f.Since.Elapsed))
		if left, ok := UntilLimit(&index.Process{End: x.Process.End, CgroupLimit: x.Process.CgroupLimit}, f.Rate); ok {
			sentence += ", and at that rate reaches the cgroup limit in " + Duration(left)
		}
		sentences = append(sentences, sentence+".")
	}
	switch limit, _ := x.Process.Limit(); {
	case len(r.Findings) > 0 && limit == 0:
		sentences = append(sentences, "No memory limit is known, so there is no time until it.")
	case len(r.Findings) > 0:
		sentences = append(sentences, "\"limit in\" is for that row's growth alone. Garbage grows with the heap, and can halve the time to a cgroup limit.")
	}
	if x.Timeline.Moments[len(x.Timeline.Moments)-1].Account == (index.Account{}) {
		sentences = append(sentences, "These profiles have no account of the process, so memory outside the heap is not judged.")
	}
	return sentences
}

func (r *Report) writeTable(text *strings.Builder, x *index.Index, by index.Key, limit int) {
	shown := r.Findings[:min(limit, len(r.Findings))]
	hasLimit, _ := x.Process.Limit()
	rows := [][]string{{"rate", "±", "now", "since", "at", "limit in", "type", string(by)}}
	if by == index.ByType {
		rows[0][len(rows[0])-1] = "mostly from"
	}
	for i := range shown {
		f := &shown[i]
		until, typeName, name := "-", "-", f.Name
		if left, ok := UntilLimit(&x.Process, f.Rate); ok {
			until = Duration(left)
		}
		if f.Entry != nil {
			if typeName = cmp.Or(f.Entry.Type, index.UnknownName); by == index.ByType || by == index.ByStack {
				name = callSite(&x.Frames[f.Entry.ShownStack()[0]])
			}
			if by == index.ByLine || by == index.ByType {
				name += callerOf(x, f)
			}
		}
		rows = append(rows, []string{
			Rate(f.Rate), fmt.Sprintf("%.0f%%", 100*f.RateError/f.Rate), display.Bytes(f.Bytes),
			Duration(f.Since.Elapsed), wallTime(&f.Since), until, display.Safe(typeName), display.Safe(name),
		})
	}
	const atColumn, limitColumn, typeColumn = 4, 5, 6
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for column, cell := range row {
			widths[column] = max(widths[column], utf8.RuneCountInString(cell))
		}
	}
	for i, row := range rows {
		var line string
		for column, cell := range row[:len(row)-1] {
			switch {
			case column == limitColumn && hasLimit == 0:
			case column == atColumn || column == typeColumn:
				line += fmt.Sprintf("%-*s  ", widths[column], cell)
			default:
				line += fmt.Sprintf("%*s  ", widths[column], cell)
			}
		}
		fmt.Fprintln(text, line+row[len(row)-1])
		if i > 0 && by == index.ByStack && shown[i-1].Entry != nil {
			for _, frame := range shown[i-1].Entry.ShownStack()[1:] {
				fmt.Fprintf(text, "%*s%s\n", utf8.RuneCountInString(line)+2, "", display.Safe(callSite(&x.Frames[frame])))
			}
		}
	}
	if hidden := len(r.Findings) - len(shown); hidden > 0 {
		fmt.Fprintf(text, "and %d more\n", hidden)
	}
}

// callerOf names the first line outside the standard library, for a finding that
// is allocated inside it: "fmt.Sprintf" alone tells nobody what to change.
func callerOf(x *index.Index, f *Finding) string {
	outside := func(e *index.Entry) string {
		for i, number := range e.Stack {
			if frame := &x.Frames[number]; number != index.CutFrame && !index.IsStandard(frame.Function) {
				if i == 0 {
					break
				}
				return " ← " + callSite(frame)
			}
		}
		return ""
	}
	caller := outside(f.Entry)
	if caller != "" && slices.ContainsFunc(f.Entries, func(e *index.Entry) bool { return outside(e) != caller }) {
		return caller + " and others"
	}
	return caller
}

func callSite(f *index.Frame) string {
	if f.File == "" {
		return f.Name()
	}
	return fmt.Sprintf("%s %s:%d", f.Name(), path.Base(f.File), f.Line)
}

func wallTime(m *index.Moment) string {
	if m.Time.IsZero() {
		return "-"
	}
	return m.Time.UTC().Format(time.DateTime) + " UTC"
}

// Rate returns bytes a second in the shortest unit of time that gives 100 KiB or more.
func Rate(bytes float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"s", 1}, {"min", 60}, {"h", 3600}} {
		if bytes*unit.seconds >= 100<<10 {
			return display.Bytes(int64(bytes*unit.seconds)) + "/" + unit.name
		}
	}
	return display.Bytes(int64(bytes*24*3600)) + "/day"
}

// Duration returns two or three digits of d, such as "4.2s", "3m20s" or "2d5h".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, format string) string {
		d = d.Round(small)
		return fmt.Sprintf(format, int64(d/large), int64(d%large/small))
	}
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return two(time.Minute, time.Second, "%dm%02ds")
	case d < day:
		return two(time.Hour, time.Minute, "%dh%02dm")
	}
	return two(day, time.Hour, "%dd%dh")
}
