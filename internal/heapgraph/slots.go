package heapgraph

import (
	"reflect"
	"slices"
	"sort"
	"strings"

	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// slot is a pointer in a shape. All elements of an array share theirs.
type slot struct {
	number int // among those of its shape
	steps  []model.Step
	typ    *alloctype.Type // nil if unknown
	target *shape          // unless typ is nil or an interface
	// weak says that the runtime keeps the pointer for its own bookkeeping, so
	// that it neither explains nor shares what it points to.
	weak      bool
	isUnknown bool // the shape has no pointer here
	// countsEntry says that each entry of a map has one; mayBeNil, not always.
	countsEntry, mayBeNil bool
	arrays                []enclosingArray // outermost first
}

// enclosingArray is an array that a slot lies in.
type enclosingArray struct {
	offset              uint64 // in the element of the array before, or else of the shape
	length, elementSize uint64
	step                int // which of the slot's leads to its elements, or -1
}

func (sl *slot) isSlice() bool { return sl.typ != nil && sl.typ.Kind == reflect.Slice }

// hasLength reports whether the next word is a length.
func (sl *slot) hasLength() bool {
	return sl.typ != nil && (sl.typ.Kind == reflect.Slice || sl.typ.Kind == reflect.String)
}

// Words that have no place in a shape.
const (
	noWord      = ^uint64(0)
	cachedWords = 1 << 10
)

// slotAt returns the slot at a word of one element of sh.
func (s *shapes) slotAt(sh *shape, word uint64) *slot {
	if word < uint64(len(sh.byWord)) && sh.byWord[word] != nil {
		return sh.byWord[word]
	}
	key := s.firstAlike(sh, word)
	sl := sh.slots[key]
	if sl == nil {
		sl = s.newSlot(sh, key)
		sl.number, sh.slots[key] = len(sh.slots), sl
	}
	if word < cachedWords {
		*placeAt(&sh.byWord, int(word)) = sl
	}
	return sl
}

// layout returns the type that describes one element of sh, or nil.
func (s *shapes) layout(sh *shape) *alloctype.Type {
	switch sh.form {
	case formValue, formArray, formClosure, formMapGroups:
		return sh.typ
	case formChannel:
		return s.names.structNamed("runtime.hchan")
	}
	return nil
}

// firstAlike returns the word with every array index set to 0, or noWord.
func (s *shapes) firstAlike(sh *shape, word uint64) uint64 {
	switch {
	case word == noWord:
	case sh.form == formMapDirectory, (sh.form == formMap || sh.form == formMapTable) && word == s.mapPointerWord():
		return word
	default:
		if leaf, first := descend(s.layout(sh), word*s.wordSize, nil); leaf != nil && first.inLeaf == s.pointerOffset(leaf) {
			return first.offset / s.wordSize
		}
	}
	return noWord
}

// place is where descend arrived.
type place struct {
	offset uint64 // from the start, with every array index 0
	inLeaf uint64
}

// nestingLimit ends the descent into a damaged type that contains itself.
const nestingLimit = 64

// descend finds the innermost type at an offset in t, or nil. It calls visit,
// if not nil, for each struct with its field, and each array with nil.
func descend(t *alloctype.Type, offset uint64, visit func(*alloctype.Type, *alloctype.Field)) (*alloctype.Type, place) {
	first := offset
	for depth := 0; t != nil && offset < t.Size && depth < nestingLimit; depth++ {
		outer, field := t, (*alloctype.Field)(nil)
		switch {
		case t.Kind == reflect.Struct:
			i := sort.Search(len(t.Fields), func(i int) bool { return outer.Fields[i].Offset > offset }) - 1
			if i < 0 {
				return nil, place{}
			}
			field = &t.Fields[i]
			t, offset = field.Type, offset-field.Offset
		case t.Kind != reflect.Array:
			return t, place{first, offset}
		case t.Elem == nil || t.Elem.Size == 0:
			return nil, place{}
		default:
			t = t.Elem
			first, offset = first-offset/t.Size*t.Size, offset%t.Size
		}
		if visit != nil {
			visit(outer, field)
		}
	}
	return nil, place{}
}

// pointerOffset returns where in a type that descend found the pointer is.
func (s *shapes) pointerOffset(leaf *alloctype.Type) uint64 {
	switch leaf.Kind {
	case reflect.Interface:
		return s.wordSize
	case reflect.Pointer, reflect.UnsafePointer, reflect.Slice, reflect.String, reflect.Map, reflect.Chan, reflect.Func:
		return 0
	}
	return noWord
}

func (s *shapes) newSlot(sh *shape, word uint64) *slot {
	switch {
	case sh.form == formUntyped:
		return &slot{}
	case word == noWord && sh.partial:
		return &slot{steps: []model.Step{{Kind: model.StepUnknown, StepFacts: model.StepFacts{Flags: model.StepInterior}}}, isUnknown: true}
	case word == noWord:
		return &slot{steps: []model.Step{{Kind: model.StepUnknown}}, isUnknown: true}
	case sh.form == formMap:
		return &slot{target: s.of(formMapDirectory, sh.typ)}
	case sh.form == formMapDirectory:
		return &slot{target: s.of(formMapTable, sh.typ)}
	case sh.form == formMapTable:
		return &slot{target: s.of(formMapGroups, sh.typ)}
	}
	sl := new(slot)
	var leafType *alloctype.Type
	inGroup := false  // between a map's group and its key or element
	var offset uint64 // of the field, in the innermost array's element
	sl.typ, _ = descend(s.layout(sh), word*s.wordSize, func(outer *alloctype.Type, f *alloctype.Field) {
		if f != nil {
			offset += f.Offset
		} else {
			sl.arrays = append(sl.arrays, enclosingArray{offset, outer.Size / outer.Elem.Size, outer.Elem.Size, -1})
			offset = 0
		}
		switch {
		case outer.IsMapGroup() || inGroup:
			inGroup = s.stepInGroup(sl, outer, f)
		case f == nil:
			if !isContainerPart(outer.Elem) || !sh.inner {
				sl.arrays[len(sl.arrays)-1].step = len(sl.steps)
				sl.steps = append(sl.steps, model.Step{Kind: model.StepElement})
			}
		case !s.stepInRuntime(sl, sh, outer, f, &leafType):
			sl.steps = append(sl.steps, fieldSteps(outer, f)...)
		}
	})
	if leafType != nil {
		sl.typ = leafType
	}
	if sh.form == formMapGroups {
		s.markEntry(sl, sh, word)
	}
	if sl.target == nil && sl.typ.Kind != reflect.Interface {
		sl.target = s.target(sl.typ, nil)
	}
	return sl
}

// fieldSteps leaves out an embedded field, as Go lets one. The fields that link
// a struct to others of its type share a step, so that a tree is one path.
func fieldSteps(outer *alloctype.Type, f *alloctype.Field) []model.Step {
	isLink := func(f alloctype.Field) bool { return f.Type.Kind == reflect.Pointer && f.Type.Elem == outer }
	inner := f.Type
	if inner.Kind == reflect.Pointer && inner.Elem != nil {
		inner = inner.Elem
	}
	if f.Embedded && (inner.Kind == reflect.Struct || inner.Kind == reflect.Interface) {
		return nil
	}
	var links []string
	for _, other := range outer.Fields {
		if isLink(other) {
			links = append(links, other.Name)
		}
	}
	if len(links) > 1 && slices.Contains(links, f.Name) {
		return []model.Step{{Kind: model.StepLinks, Name: strings.Join(links, ",")}}
	}
	return []model.Step{{Kind: model.StepField, Name: f.Name}}
}
