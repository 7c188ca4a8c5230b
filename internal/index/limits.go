package index

import (
	"slices"

	"github.com/allocprof/allocprof/internal/model"
)

// LimitNotes says where the profiler's limits cost detail, unless a note has
// already said so of more entries than are left.
func (x *Index) LimitNotes() (notes []model.Note) {
	var overflowed, folded, cut model.Stats
	overflow, folding, cutting := model.Note{Kind: model.NoteOverflow}, model.Note{Kind: model.NoteFolded}, model.Note{Kind: model.NoteCutStacks}
	for _, e := range x.Entries() {
		if e.Overflow {
			overflowed.Add(x.Stats(e))
			overflow.Flags |= model.FlagKeptLine.If(len(e.Stack) > 0)
		}
		if e.Truncated {
			cut.Add(x.Stats(e))
			cutting.Flags |= model.FlagAtMaxDepth.If(len(e.Stack) >= model.MaxDepth)
		}
		if noteFolding(&folding, e.Attributes) {
			folded.Add(x.Stats(e))
		}
	}
	add := func(note model.Note, affected model.Stats) {
		if affected == (model.Stats{}) || x.HasNote(note.Kind) {
			return
		}
		note.Count = affected.Allocs
		note.Share, note.AllocShare = x.share(affected.LiveBytes(), x.Total.LiveBytes()), x.share(affected.AllocBytes, x.Total.AllocBytes)
		notes = append(notes, note)
	}
	if overflowed.Allocs != 0 {
		add(overflow, overflowed)
	}
	if folded.Allocs != 0 {
		slices.Sort(folding.Names)
		add(folding, folded)
	}
	add(cutting, cut)
	return notes
}

// noteFolding adds to a note what an entry has lost, and reports whether it has lost any.
func noteFolding(note *model.Note, a *model.Attributes) (isFolded bool) {
	const mostNames = 100
	for key, value := range a.Labels {
		if value != model.Folded {
			continue
		}
		isFolded = true
		switch {
		case key == model.Folded || len(note.Names) == mostNames:
			note.Flags |= model.FlagLostLabels
		case !slices.Contains(note.Names, key):
			note.Names = append(note.Names, key)
		}
	}
	note.Flags |= model.FlagLostTag.If(a.Tag == model.Folded)
	return isFolded || a.Tag == model.Folded
}

func (x *Index) share(part, whole int64) float64 {
	if part <= 0 || whole <= 0 || x.IsDiff {
		return 0
	}
	return float64(part) / float64(whole)
}
