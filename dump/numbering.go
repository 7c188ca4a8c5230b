package dump

import (
	"github.com/allocprof/allocprof/internal/frametable"
	"github.com/allocprof/allocprof/stackcollect"
)

// numbering gives each distinct text a number, from 0 in order of first use.
type numbering struct {
	texts   []string
	numbers map[string]int
}

func (n *numbering) of(text string) int {
	number, known := n.numbers[text]
	if !known {
		if n.numbers == nil {
			n.numbers = map[string]int{}
		}
		number = len(n.texts)
		n.numbers[text] = number
		n.texts = append(n.texts, text)
	}
	return number
}

// functionTable numbers functions, for formats that do not tell call sites apart.
type functionTable struct {
	names   numbering
	frames  frametable.Table
	byFrame []int
}

func (t *functionTable) number(f *stackcollect.Frame) int {
	n := t.frames.Number(f)
	if n == len(t.byFrame) {
		t.byFrame = append(t.byFrame, t.names.of(f.Name()))
	}
	return t.byFrame[n]
}
