package patch

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
)

// editor edits the files of one package, and counts the places found.
type editor struct {
	name   string // of the package, in messages
	places []place
	found  []int // by index in places
}

func newEditor(name string, places []place) *editor {
	return &editor{name, places, make([]int, len(places))}
}

// edit returns the new text of a file, or nil if it needs no change.
func (e *editor) edit(path string, source []byte) ([]byte, error) {
	stem, _, _ := strings.Cut(filepath.Base(path), ".")
	hinted := func(p place) bool { return bytes.Contains(source, []byte(p.hint)) }
	if slices.Contains(untouched, stem) || !slices.ContainsFunc(e.places, hinted) {
		return nil, nil
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, path, source, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var insertions []insertion
	eachTopLevel(file, func(name string, declaration ast.Node) {
		for i, p := range e.places {
			if p.within != "" && p.within != name {
				continue
			}
			for n := range ast.Preorder(declaration) {
				if made := p.edit(n); made != nil {
					insertions = append(insertions, made...)
					e.found[i]++
				}
			}
		}
	})
	if insertions == nil {
		return nil, nil
	}
	return insert(source, file.FileStart, insertions), nil
}

// complete reports the first place that was not found as expected.
func (e *editor) complete() error {
	for i, p := range e.places {
		switch n := e.found[i]; {
		case n < max(p.atLeast, 1):
			return fmt.Errorf("its %s lacks %s", e.name, p.what)
		case p.atLeast == 0 && n > 1:
			return fmt.Errorf("its %s has %s %d times, not once", e.name, p.what, n)
		}
	}
	return nil
}

func eachTopLevel(file *ast.File, visit func(name string, declaration ast.Node)) {
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			visit(d.Name.Name, d)
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				switch s := spec.(type) {
				case *ast.TypeSpec:
					visit(s.Name.Name, s)
				case *ast.ValueSpec:
					for _, name := range s.Names {
						visit(name.Name, s)
					}
				}
			}
		}
	}
}

func insert(source []byte, start token.Pos, insertions []insertion) []byte {
	slices.SortStableFunc(insertions, func(a, b insertion) int { return int(a.at - b.at) })
	var edited []byte
	copied := 0
	for _, in := range insertions {
		offset := int(in.at - start)
		edited = append(append(edited, source[copied:offset]...), in.text...)
		copied = offset
	}
	return append(edited, source[copied:]...)
}
