package heapgraph

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// holding is the objects of one class and one dominator.
type holding struct {
	state
	model.Usage
	samples map[uint32]*estimate // by site
}

// estimate is what the samples of a site stand for.
type estimate struct {
	objects, bytes, variance float64
	samples                  int64
	cohorts                  []cohort // oldest first
}

// addUp counts the objects of the heap that the search has reached.
func (s *search) addUp(all *sites) (holdings []*holding) {
	byMark := make([]*holding, len(s.states.all))
	s.graph.EachRun(func(first, end objects.ID, size uint64) {
		for marks := s.states.marks[first:end]; len(marks) > 0; {
			m, alike := marks[0], 1
			for alike < len(marks) && marks[alike] == m {
				alike++
			}
			marks = marks[alike:]
			if m < firstReached {
				continue
			}
			h := byMark[m-firstReached]
			if h == nil {
				h = &holding{state: s.states.all[m-firstReached]}
				byMark[m-firstReached], holdings = h, append(holdings, h)
			}
			h.Add(model.Usage{Objects: int64(alike), Bytes: int64(alike) * int64(size)})
		}
	})
	dates := s.calendar()
	for _, sample := range s.graph.Samples {
		if m := s.states.marks[sample.Object]; m >= firstReached {
			byMark[m-firstReached].addSample(sample, all.at(sample.Site), int64(s.graph.KindOf(sample.Object).Size), dates)
		}
	}
	return holdings
}

func (h *holding) addSample(sample objects.Sample, from *site, size int64, dates calendar) {
	number := sample.Site
	if from.leftOut {
		return
	}
	if h.samples == nil {
		h.samples = map[uint32]*estimate{}
	}
	if h.samples[number] == nil {
		h.samples[number] = new(estimate)
	}
	e, weight, bytes := h.samples[number], model.SampleWeight(size, from.rate), float64(size)
	e.samples++
	e.objects += weight
	e.bytes += weight * bytes
	e.variance += bytes * bytes * weight * (weight - 1)
	if sample.Birth != 0 {
		e.addBirth(dates.dateOf(sample.Birth), weight*bytes)
	}
}

// fill adds the holdings to a profile, and returns the bytes on fully named paths.
func (s *search) fill(b *index.Builder, holdings []*holding, all *sites) (named int64) {
	holders := make([]*model.Holder, len(s.paths.nodes))
	var holderOf func(path pathID) *model.Holder
	holderOf = func(path pathID) *model.Holder {
		if path != 0 && holders[path] == nil {
			holders[path] = b.Holder(holderOf(s.paths.nodes[path].parent), s.paths.nodes[path].Step)
		}
		return holders[path]
	}
	b.Expect(len(holdings))
	for _, h := range holdings {
		c := s.classes[h.class]
		h.divide(all, func(from *site, part model.Usage, sampling model.Sampling, births []model.Birth) {
			a := from.Attributes
			a.Type, a.Holder, a.Exclusive = cmp.Or(c.shape.name, a.Type), holderOf(c.path), s.paths.nodes[h.dominator].depth
			b.Add(b.Row(from.stack, a, 0), model.Sum{Stats: model.Stats{Allocs: part.Objects, AllocBytes: part.Bytes}, Sampling: sampling})
			b.AddBirths(from.stack, a, births)
		})
		if !s.paths.nodes[c.path].unnamed {
			named += h.Bytes
		}
	}
	return named
}

func (s *search) holdersOfAsked() map[uint64]*model.Holder {
	holders := map[uint64]*model.Holder{}
	for address, id := range s.graph.Asked {
		if s.states.isReached(id) {
			holders[address] = s.paths.holder(s.classes[s.states.of(id).class].path)
		}
	}
	return holders
}

// unsampled is the site of what no sample stands for.
var unsampled site

// divide gives each site what its samples stand for, and the rest to a site with
// no stack. Estimates that come to more than there is are scaled down, so that
// the parts add up exactly.
func (h *holding) divide(all *sites, give func(*site, model.Usage, model.Sampling, []model.Birth)) {
	order := slices.Sorted(maps.Keys(h.samples))
	var objects, bytes float64
	for _, number := range order {
		objects, bytes = objects+h.samples[number].objects, bytes+h.samples[number].bytes
	}
	objectScale, byteScale := float64(h.Objects)/objects, float64(h.Bytes)/bytes
	if byteScale > 1 {
		// The rest has bytes, so it must have an object.
		objectScale, byteScale = min(float64(h.Objects-1)/objects, 1), 1
	}
	var given model.Usage
	objects, bytes = 0, 0
	for _, number := range order {
		e := h.samples[number]
		objects, bytes = objects+e.objects, bytes+e.bytes
		upTo := model.Usage{Objects: int64(math.Round(objects * objectScale)), Bytes: int64(math.Round(bytes * byteScale))}
		variance := e.variance * byteScale * byteScale
		give(all.at(number), model.Usage{Objects: upTo.Objects - given.Objects, Bytes: upTo.Bytes - given.Bytes},
			model.Sampling{Samples: e.samples, AllocVariance: variance, LiveVariance: variance}, e.births(upTo.Bytes-given.Bytes))
		given = upTo
	}
	if given != h.Usage {
		give(&unsampled, model.Usage{Objects: h.Objects - given.Objects, Bytes: h.Bytes - given.Bytes}, model.Sampling{}, nil)
	}
}

// compareTypes checks the types that the paths gave against those of the samples.
func (s *search) compareTypes(all *sites) (compared, contradicted int) {
	for _, sample := range s.graph.Samples {
		c, allocated := s.classes[s.states.of(sample.Object).class], all.at(sample.Site).layout
		// An object with no pointers has no fields on any path.
		if c == nil || allocated == nil || !allocated.Pointers || c.shape.partial || c.shape.form != formValue && c.shape.form != formArray {
			continue
		}
		compared++
		if !startsWithSize(allocated, c.shape.typ.Size) && !startsWithSize(c.shape.typ, allocated.Size) {
			contradicted++
		}
	}
	return compared, contradicted
}

// startsWithSize reports whether t has the size, or its first field or element has.
func startsWithSize(t *alloctype.Type, size uint64) bool {
	found := false
	leaf, _ := descend(t, 0, func(outer *alloctype.Type, _ *alloctype.Field) { found = found || outer.Size == size })
	return found || leaf != nil && leaf.Size == size
}
