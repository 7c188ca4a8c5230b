package explain

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Width is the most columns that Text takes, but for one word that is longer.
const Width = 110

// Text returns the findings for a terminal.
func (f *Findings) Text() string {
	var text strings.Builder
	if f.Title != "" {
		wrap(&text, "", f.Title)
	}
	wrap(&text, "", f.Size)
	wrap(&text, "", f.Verdict)
	for i, s := range f.Suspects {
		if i == 0 || f.Suspects[i-1].Growing != s.Growing {
			text.WriteString("\n")
			if !s.Growing && i > 0 {
				text.WriteString("Also large, and not seen to grow:\n")
			} else if !s.Growing {
				text.WriteString("The largest:\n")
			}
		}
		wrap(&text, fmt.Sprintf("%d. ", i+1), s.Headline)
		for _, d := range s.Details {
			wrap(&text, fmt.Sprintf("   %-11s", d.Label), d.Text)
		}
	}
	if len(f.Next)+len(f.Notes) > 0 {
		text.WriteString("\n")
	}
	for _, step := range f.Next {
		wrap(&text, step.Label+" ", step.Text)
	}
	for _, note := range f.Notes {
		wrap(&text, "Note: ", note)
	}
	return text.String()
}

// wrap keeps a call with its line, and a path's notes together, where it can.
func wrap(to *strings.Builder, label, text string) {
	indent := utf8.RuneCountInString(label)
	for {
		cut := len(text)
		if runes := []rune(text); len(runes) > Width-indent {
			cut = breakIn(text, len(string(runes[:Width-indent])))
		}
		to.WriteString(label + text[:cut] + "\n")
		if cut == len(text) {
			return
		}
		label, text = strings.Repeat(" ", indent), text[cut+1:]
	}
}

// breakIn returns the best space among the first bytes of text, or else the next
// one, or else the end.
func breakIn(text string, room int) int {
	for _, mark := range []string{" ← ", " (", " "} {
		if at := strings.LastIndex(text[:min(room+len(mark), len(text))], mark); at > room/3 || mark == " " && at > 0 {
			return at
		}
	}
	if at := strings.IndexByte(text[room:], ' '); at >= 0 {
		return room + at
	}
	return len(text)
}
