package heapgraph

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// form is how an object is laid out.
type form uint8

const (
	formUnknown form = iota
	formUntyped      // a root with no type, whose pointers add no step
	formValue        // one typ
	formArray        // many typ
	formString
	formChannel // the runtime's header, for elements of typ
	formClosure // at code; typ has its variables, if they are known

	// A map is a header that points to one group, or to a directory of tables
	// that point to groups. typ is the group.
	formMap
	formMapDirectory
	formMapTable
	formMapGroups

	// Which layout these have is told from the object.
	formAnyClosure
	formTrieNode // of a sync.Map
)

// mapPointerWord is where a map's header, and a table, have their one pointer:
// after 8 bytes and a word.
func (s *shapes) mapPointerWord() uint64 { return 8/s.wordSize + 1 }

type shapeKey struct {
	form form
	typ  *alloctype.Type
	code uint64
	// partial says that typ describes only part of the object.
	partial bool
	// unindexed says that an array's elements have had their step.
	unindexed bool
}

// shape is how to read an object.
type shape struct {
	shapeKey
	name     string // of the type, or ""
	spelling string // of typ, which for an array is its element
	function string // of a closure
	stride   uint64 // the size of one element in words, for a shape that repeats
	// inner says that it is part of a container, and so no further from a root.
	inner bool
	trie  trieRole
	// hasArrays says that even a pointer out of the heap counts, as an element in use.
	hasArrays bool

	byWord []*slot // a cache, for the first words
	slots  map[uint64]*slot
}

// shapes interns the shapes of one program.
type shapes struct {
	names    names
	wordSize uint64
	all      map[shapeKey]*shape
	unknown  *shape
}

// names is what the search needs to know of a program. Addresses are those of
// the process.
type names interface {
	typeAt(address uint64) *alloctype.Type
	structNamed(name string) *alloctype.Type
	closureAt(code uint64) (function string, variables *alloctype.Type)
}

func newShapes(n names, wordSize uint64) *shapes {
	s := &shapes{names: n, wordSize: wordSize, all: map[shapeKey]*shape{}}
	s.unknown = s.get(shapeKey{})
	return s
}

func (s *shapes) of(f form, typ *alloctype.Type) *shape {
	if typ == nil || typ.Size == 0 {
		return s.unknown
	}
	return s.get(shapeKey{form: f, typ: typ})
}

func (s *shapes) get(key shapeKey) *shape {
	sh := s.all[key]
	if sh != nil {
		return sh
	}
	sh = &shape{shapeKey: key, slots: map[uint64]*slot{}}
	s.all[key] = sh
	if key.typ != nil {
		sh.spelling = key.typ.Spelling()
		sh.name, sh.inner = sh.spelling, isContainerPart(key.typ)
		sh.hasArrays = hasPointerArray(key.typ, nestingLimit)
	}
	if key.form == formValue {
		sh.trie = trieRoles[baseName(key.typ)]
	}
	switch key.form {
	case formArray:
		sh.name, sh.stride = prefixed("[]", sh.name), max(key.typ.Size/s.wordSize, 1)
	case formString:
		sh.name = "string"
	case formChannel:
		sh.name = cmp.Or(prefixed("chan ", sh.name), "chan")
	case formClosure:
		sh.name = "closure"
	case formMapDirectory:
		sh.inner, sh.stride = true, 1
	case formMapTable:
		sh.inner = true
	case formMapGroups:
		sh.inner, sh.stride = true, max(key.typ.Size/s.wordSize, 1)
	}
	if key.partial {
		sh.name = ""
	}
	return sh
}

// hasPointerArray gives up past a depth, as a damaged type may contain itself.
func hasPointerArray(t *alloctype.Type, depth int) bool {
	if t == nil || !t.Pointers {
		return false
	}
	if t.Kind == reflect.Array || depth == 0 {
		return true
	}
	return slices.ContainsFunc(t.Fields, func(f alloctype.Field) bool { return hasPointerArray(f.Type, depth-1) })
}

func prefixed(prefix, name string) string {
	if name == "" {
		return ""
	}
	return prefix + name
}

// target returns the shape of what a word of type t points to. For an
// interface, dynamic is its concrete type.
func (s *shapes) target(t, dynamic *alloctype.Type) *shape {
	if t == nil || t.Kind == reflect.Interface {
		return s.boxed(dynamic)
	}
	switch t.Kind {
	case reflect.Pointer:
		if !t.IsShape() && t.Elem != nil {
			return s.pointee(t.Elem)
		}
	case reflect.Slice:
		return s.of(formArray, t.Elem)
	case reflect.String:
		return s.get(shapeKey{form: formString})
	case reflect.Map:
		return s.of(formMap, t.Group)
	case reflect.Chan:
		return s.get(shapeKey{form: formChannel, typ: t.Elem})
	case reflect.Func:
		return s.anyClosure()
	}
	return s.unknown
}

func (s *shapes) anyClosure() *shape { return s.get(shapeKey{form: formAnyClosure}) }

// boxed returns the shape of what an interface's data word points to.
func (s *shapes) boxed(t *alloctype.Type) *shape {
	switch {
	case t == nil:
		return s.unknown
	case t.Size == s.wordSize && t.Pointers: // the word is the value itself
		if leaf, _ := descend(t, 0, nil); leaf != nil && leaf.Kind != reflect.Interface {
			return s.target(leaf, nil)
		}
		return s.unknown
	}
	return s.of(formValue, t)
}

// pointee knows the types that stand for the start of something larger.
func (s *shapes) pointee(t *alloctype.Type) *shape {
	switch {
	case t.Name == "time.Timer" || t.Name == "time.Ticker":
		t = cmp.Or(s.names.structNamed("runtime.timeTimer"), t)
	case t.Name == "runtime.hchan":
		return s.get(shapeKey{form: formChannel})
	case strings.HasPrefix(t.Name, trieNodePrefix):
		return s.of(formTrieNode, t)
	}
	return s.of(formValue, t)
}

const trieNodePrefix = "sync.node["

// trieNode tells the two kinds of a sync.Map's node apart by their size.
func (s *shapes) trieNode(node *alloctype.Type, size uint64) *shape {
	found := s.unknown
	for _, kind := range []string{"sync.entry[", "sync.indirect["} {
		if t := s.names.structNamed(kind + node.Name[len(trieNodePrefix):]); t != nil && fillsSizeClass(t.Size, size) {
			if found != s.unknown {
				return s.unknown
			}
			found = s.of(formValue, t)
		}
	}
	return found
}

// fillsSizeClass reports whether the allocator could have rounded asked up to size.
func fillsSizeClass(asked, size uint64) bool {
	const page = 8 << 10
	return asked <= size && (size-asked < 16+size/4 || size%page == 0 && size-asked < page && size >= 4*page)
}

func (s *shapes) closure(code uint64) *shape {
	sh := s.all[shapeKey{form: formClosure, code: code}]
	if sh == nil {
		sh = s.get(shapeKey{form: formClosure, code: code})
		sh.function, sh.typ = s.names.closureAt(code)
	}
	return sh
}

// allocated returns the shape of an object of size bytes that the allocator was
// asked to make of t.
func (s *shapes) allocated(t *alloctype.Type, size uint64) *shape {
	switch {
	case t == nil || t.Size == 0 || t.Size > size:
		return s.unknown
	case t.IsMapGroup():
		return s.of(formMapGroups, t)
	case t.Name == "runtime.hchan":
		return s.get(shapeKey{form: formChannel})
	case size/t.Size > 1:
		return s.of(formArray, t)
	}
	return s.of(formValue, t)
}
