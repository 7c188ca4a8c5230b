package heapgraph

import (
	"cmp"
	"slices"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph/objects"
	"github.com/allocprof/allocprof/internal/model"
)

// A running program is not read at one instant, so its paths can be wrong in two
// ways. They miss an object that moved to where the walk had been. And they may
// reach both an old object and the young one that took its place.
//
// The graph does tell exactly which objects were live when the walk began: the old
// ones that a root or a moved object reaches. So the first kind get a root of their
// own, and then as many objects of each size are counted as there were at the start.

// addMoved runs after all other roots, and after propagateDominators: what is on no path
// shares nothing with what is.
func (s *search) addMoved() {
	firstRootless := firstReached + mark(len(s.states.all)) // no other object gets a new state
	var rootless []objects.ID
	anyMoved := false
	for id := range s.graph.Moved {
		anyMoved = true
		if !s.states.isReached(id) {
			rootless = append(rootless, id)
		}
	}
	if !anyMoved {
		return
	}
	s.claimRootless(rootless)
	s.countAsAtStart(firstRootless)
}

// typeGuess is a shape for objects of one kind.
type typeGuess struct {
	kind  objects.Kind
	shape *shape
}

func (s *search) claimRootless(ids []objects.ID) {
	if len(ids) == 0 {
		return
	}
	s.stopSharing(uint32(len(s.classes)))
	root, likely := s.paths.child(0, model.Step{Kind: model.StepMoved}), s.likelyShapes()
	type linkKey struct {
		typeGuess
		isInferred bool
	}
	links := map[linkKey]*link{}
	linkFor := func(key linkKey) *link {
		if links[key] == nil {
			step := model.Step{Kind: model.StepOfType, Name: key.shape.name}
			if key.shape.name == "" {
				step = model.Step{Kind: model.StepOfSize, Name: display.Bytes(int64(key.kind.Size))}
			} else if key.isInferred {
				step.Flags = model.StepTypeInferred
			}
			links[key] = s.rootLink(s.paths.child(root, step), key.shape)
		}
		return links[key]
	}
	// Those with pointers come first, since they may know the types of the others.
	isLeaf := func(id objects.ID) bool { return len(s.edgesOf(id)) == 0 }
	ids = append(slices.DeleteFunc(slices.Clone(ids), isLeaf), ids...)
	for _, id := range ids {
		if s.states.isReached(id) {
			continue
		}
		v, kind := view{object: s.graph.Object(id)}, s.graph.KindOf(id)
		v.start, v.link = v.object.Header, &link{shape: s.ownShape(id)}
		isInferred := v.link.shape == s.shapes.unknown
		if isInferred {
			v.link.shape = cmp.Or(likely[kind], s.shapes.unknown)
		}
		if fits, _ := s.measure(&v); !fits {
			v.link.shape = s.shapes.unknown
		}
		v.link = linkFor(linkKey{typeGuess{kind, v.link.shape}, isInferred})
		s.claim(id, &v)
		s.drain()
	}
	s.finishEdges()
}

// ownShape is what the allocator or a sample says of an object.
func (s *search) ownShape(id objects.ID) *shape {
	o := s.graph.Object(id)
	return s.shapes.allocated(s.allocatedType(id, &o), o.Size-o.Header)
}

// likelyShapes returns the commonest shape of each kind among the objects that the
// program was at work on. Most small objects have no type but from their path.
func (s *search) likelyShapes() map[objects.Kind]*shape {
	counts, likely := map[typeGuess]int{}, map[objects.Kind]*shape{}
	count := func(id objects.ID) {
		guess := typeGuess{s.graph.KindOf(id), s.shapes.unknown}
		if c := s.classes[s.states.of(id).class]; c != nil {
			guess.shape = c.shape
		} else if s.sampled.has(id) {
			guess.shape = s.ownShape(id)
		}
		if guess.shape.name == "" || guess.shape.form == formClosure {
			return
		}
		counts[guess]++
		if counts[guess] > counts[typeGuess{guess.kind, likely[guess.kind]}] {
			likely[guess.kind] = guess.shape
		}
	}
	for id := range s.graph.Moved {
		count(id)
	}
	s.graph.EachRun(func(first, end objects.ID, _ uint64) {
		for id := first; id < end && s.graph.IsYoung(first); id++ {
			count(id)
		}
	})
	return likely
}

// census counts the objects of one kind that the search has reached.
type census struct {
	size, rootless, young int64
	hasOld                bool // on a path
}

// countAsAtStart lets each young object on a path stand for an old one of its kind
// that is on none, and leaves out the other young ones. One of a kind that is new,
// as is the array of a slice that has grown, stands for as many bytes of any kind.
func (s *search) countAsAtStart(firstRootless mark) {
	kinds := map[objects.Kind]*census{}
	eachReached := func(visit func(id objects.ID, c *census, isYoung, isRootless bool)) {
		s.graph.EachRun(func(first, end objects.ID, _ uint64) {
			kind, isYoung := s.graph.KindOf(first), s.graph.IsYoung(first)
			c := kinds[kind]
			if c == nil {
				c = &census{size: int64(kind.Size)}
				kinds[kind] = c
			}
			// Nearly all objects are old and on a path, and one of those tells all that they can.
			least := firstReached
			if c.hasOld && !isYoung {
				least = firstRootless
			}
			for i, m := range s.states.marks[first:end] {
				if m >= least {
					visit(first+objects.ID(i), c, isYoung, m >= firstRootless)
				}
			}
		})
	}
	eachReached(func(id objects.ID, c *census, isYoung, isRootless bool) {
		switch {
		case isYoung && isRootless:
			s.leaveOut(id)
		case isYoung:
			c.young++
		case isRootless:
			c.rootless++
		default:
			c.hasOld = true
		}
	})
	// From here on, the counts are of those to leave out.
	var newBytes int64
	for _, c := range kinds {
		if !c.hasOld && c.rootless == 0 {
			newBytes += c.young * c.size
			c.young = 0
		}
		replaced := min(c.young, c.rootless)
		c.young, c.rootless = c.young-replaced, replaced
	}
	eachReached(func(id objects.ID, c *census, isYoung, isRootless bool) {
		switch {
		case isYoung && c.young > 0:
			c.young--
			s.leaveOut(id)
		case isRootless && c.rootless > 0:
			c.rootless--
			s.leaveOut(id)
		case isRootless && c.size/2 < newBytes:
			newBytes -= c.size
			s.leaveOut(id)
		}
	})
}

func (s *search) leaveOut(id objects.ID) {
	s.states.forget(id)
	delete(s.pins.used, id)
}
