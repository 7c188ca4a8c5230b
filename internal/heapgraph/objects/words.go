package objects

import "sort"

// Most pointers lie near the start of their object, so one byte says where. A byte of
// NearWords or more is a place within a page of so many words, and a list has the edges
// at which the page changes.
const NearWords = 128

type words struct {
	places []uint8     // of each edge
	pages  []pageStart // by edge
	recent int         // in pages
}

type pageStart struct{ edge, firstWord uint32 }

// wordPage is the page of the last far word, or 0 at the start of a record.
type wordPage uint64

func (p *wordPage) turnsTo(word uint64) bool {
	before := *p
	*p = wordPage(word / NearWords)
	return *p != before
}

// Word returns where an edge lies in its object, globals or frame.
func (g *Graph) Word(edge uint32) uint64 {
	place := g.words.places[edge]
	if place < NearWords {
		return uint64(place)
	}
	return g.words.far(edge)
}

// NearWord is Word if that is below NearWords. Otherwise it is NearWords or more too.
func (g *Graph) NearWord(edge uint32) int { return int(g.words.places[edge]) }

func (w *words) far(edge uint32) uint64 {
	next := w.recent + 1
	if edge < w.pages[w.recent].edge || next < len(w.pages) && w.pages[next].edge <= edge {
		w.recent = sort.Search(len(w.pages), func(i int) bool { return w.pages[i].edge > edge }) - 1
	}
	return uint64(w.pages[w.recent].firstWord) + uint64(w.places[edge]-NearWords)
}
