package explain

import (
	"strings"

	"github.com/allocprof/allocprof/internal/index"
)

// many is the most objects that a step leads to and is still no collection.
const many = 8

// containers finds, for a path, the collection that its objects are in. A leak
// is spread over a map, its values and their strings, and is still one leak.
type containers struct {
	objects, mostBelow map[*index.Holder]int64
	// crowds are the roots that stand for many goroutines, by where those are.
	crowds       map[place]*index.Holder
	isCollection map[*index.Holder]bool
	known        map[*index.Holder]*index.Holder
}

func newContainers(held *index.Index) *containers {
	c := &containers{
		objects: map[*index.Holder]int64{}, mostBelow: map[*index.Holder]int64{},
		crowds: map[place]*index.Holder{}, known: map[*index.Holder]*index.Holder{}, isCollection: map[*index.Holder]bool{},
	}
	for _, e := range held.Entries() {
		c.objects[e.Holder] += held.Value(e, index.InuseObjects)
	}
	for h, objects := range c.objects {
		if h.Depth() == 2 && h.Text == index.GoroutineStep && objects > many {
			c.crowds[place{h.Parent.File, h.Parent.Line}] = h.Parent
		}
		for ; h != nil && c.mostBelow[h] < objects; h = h.Parent {
			c.mostBelow[h] = objects
		}
	}
	return c
}

func (c *containers) isCrowd(h *index.Holder) bool { return c.crowds[place{h.File, h.Line}] == h }

// of returns the shortest start of h that is a collection, or else h.
func (c *containers) of(h *index.Holder) *index.Holder {
	if found := c.collection(h); found != nil {
		return found
	}
	return h
}

func (c *containers) collection(h *index.Holder) *index.Holder {
	if h == nil {
		return nil
	}
	found, known := c.known[h]
	if !known {
		isElement := h.Parent != nil && (strings.HasPrefix(h.Text, "[") || h.Text == " keys" || h.Text == ".(key)")
		switch found = c.collection(h.Parent); {
		case found != nil:
		case isElement && c.mostBelow[h] > many:
			found = h.Parent
		case c.objects[h] > many || c.isCrowd(h):
			found = h
		}
		c.known[h], c.isCollection[found] = found, true
	}
	return found
}
