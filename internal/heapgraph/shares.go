package heapgraph

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/stackcollect"
)

// Share is the objects of one type and one site on a path.
type Share struct {
	stackcollect.Usage
	Path uint32
	// Exclusive is how many of the path's first steps every route to the objects
	// takes. Clearing the links of any of those steps would free them.
	Exclusive int
	Type      string
	// Site is nil for what no sample stands for. Its addresses are the binary's.
	Site     *stackcollect.Site
	Sampling stackcollect.Sampling
}

// holding is the objects of one class and one gate.
type holding struct {
	stackcollect.Usage
	samples map[uint32]*estimate // by site
}

// estimate is what the samples of a site stand for.
type estimate struct {
	objects, bytes, variance float64
	samples                  int64
}

// shares adds up the objects. Paths and types are exact, and only the division
// among sites is an estimate.
func (s *search) shares(all *sites) (shares []Share) {
	holdings := map[state]*holding{}
	lastOfClass := make([]struct {
		gate pathID
		*holding
	}, len(s.classes))
	samples := s.graph.Samples
	for i, st := range s.states {
		id := objects.ID(i)
		o := s.graph.Object(id)
		if st.class == 0 || o.OnStack {
			continue
		}
		h := &lastOfClass[st.class]
		if h.holding == nil || h.gate != st.gate {
			if holdings[st] == nil {
				holdings[st] = new(holding)
			}
			h.gate, h.holding = st.gate, holdings[st]
		}
		h.Objects++
		h.Bytes += int64(o.Size)
		if s.sampled.has(id) {
			for samples[0].Object < id {
				samples = samples[1:]
			}
			h.addSample(samples[0].Site, all.at(samples[0].Site), float64(o.Size))
		}
	}
	byState := func(a, b state) int { return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.gate, b.gate)) }
	for _, st := range slices.SortedFunc(maps.Keys(holdings), byState) {
		c := s.classes[st.class]
		whole := Share{Path: c.path, Exclusive: s.paths.nodes[s.paths.common(st.gate, c.path)].Depth, Type: c.shape.name}
		shares = holdings[st].divide(shares, whole, all)
	}
	return shares
}

func (h *holding) addSample(index uint32, from *site, size float64) {
	if from.leftOut {
		return
	}
	if h.samples == nil {
		h.samples = map[uint32]*estimate{}
	}
	if h.samples[index] == nil {
		h.samples[index] = new(estimate)
	}
	chance := 1.0
	if from.rate > 1 {
		chance = -math.Expm1(-size / float64(from.rate))
	}
	e := h.samples[index]
	e.samples++
	e.objects += 1 / chance
	e.bytes += size / chance
	e.variance += size * size * (1 - chance) / (chance * chance)
}

// divide appends a share for each site, and one for the rest. Estimates that
// come to more than there is are scaled down, so the shares add up exactly.
func (h *holding) divide(shares []Share, whole Share, all *sites) []Share {
	order := slices.Sorted(maps.Keys(h.samples))
	var sum estimate
	for _, index := range order {
		sum.objects, sum.bytes = sum.objects+h.samples[index].objects, sum.bytes+h.samples[index].bytes
	}
	objectScale, byteScale := min(float64(h.Objects)/sum.objects, 1), min(float64(h.Bytes)/sum.bytes, 1)
	if byteScale < 1 {
		objectScale = float64(h.Objects) / sum.objects
	}
	var given stackcollect.Usage
	sum = estimate{}
	for _, index := range order {
		e, from, part := h.samples[index], all.at(index), whole
		sum.objects, sum.bytes = sum.objects+e.objects, sum.bytes+e.bytes
		upTo := stackcollect.Usage{
			Objects: min(int64(math.Round(sum.objects*objectScale)), h.Objects),
			Bytes:   min(int64(math.Round(sum.bytes*byteScale)), h.Bytes),
		}
		part.Usage, given = stackcollect.Usage{Objects: upTo.Objects - given.Objects, Bytes: upTo.Bytes - given.Bytes}, upTo
		part.Site, part.Type = &from.Site, cmp.Or(part.Type, from.Type)
		variance := e.variance * byteScale * byteScale
		part.Sampling = stackcollect.Sampling{Samples: e.samples, AllocVariance: variance, LiveVariance: variance}
		shares = append(shares, part)
	}
	if whole.Usage = (stackcollect.Usage{Objects: h.Objects - given.Objects, Bytes: h.Bytes - given.Bytes}); whole.Usage != (stackcollect.Usage{}) {
		shares = append(shares, whole)
	}
	return shares
}

// fewEntries is the size of a map that is not worth a note.
const fewEntries = 8

// explain completes the notes of the paths.
func (s *search) explain(shares []Share) {
	type pinned struct{ objects, used, size, onPath int64 }
	pins := map[pathID]*pinned{}
	for id, used := range s.pins.used {
		path := s.classes[s.states[id].class].path
		if pins[path] == nil {
			pins[path] = new(pinned)
		}
		p := pins[path]
		p.objects, p.used, p.size = p.objects+1, p.used+int64(used), p.size+int64(s.graph.Object(id).Size)
	}
	for _, share := range shares {
		if p := pins[share.Path]; p != nil {
			p.onPath += share.Bytes
		}
	}
	for id := range s.paths.nodes {
		path := &s.paths.nodes[id]
		if path.entries > fewEntries {
			entries := counted(path.entries, "entry", "entries")
			if path.atLeast {
				entries = "at least " + entries
			}
			path.Note = joinNotes(path.Note, entries)
		}
		if p := pins[pathID(id)]; p != nil && 2*p.size > p.onPath {
			path.Note = joinNotes(path.Note, fmt.Sprintf("%s of %s in use", display.Bytes(p.used/p.objects), display.Bytes(p.size/p.objects)))
		}
		if path.repeats {
			path.Note = joinNotes(path.Note, "repeats")
		}
	}
}

func joinNotes(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), ", ")
}
