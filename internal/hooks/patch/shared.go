package patch

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
)

type sharedFile struct {
	name   string
	text   []byte
	syntax *ast.File
}

// intoRuntime moves files that import nothing into package runtime, with
// "allocprof" before each of their top-level names.
func intoRuntime(dir fs.FS) ([]sharedFile, error) {
	names, err := fs.Glob(dir, "*.go")
	if err != nil {
		return nil, err
	}
	files := make([]sharedFile, len(names))
	topLevel := map[string]bool{}
	for i, name := range names {
		text, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		syntax, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files[i] = sharedFile{name, text, syntax}
		eachTopLevel(syntax, func(name string, declaration ast.Node) {
			function, isFunction := declaration.(*ast.FuncDecl)
			topLevel[name] = topLevel[name] || !isFunction || function.Recv == nil
		})
	}
	for i := range files {
		files[i].rename(topLevel)
	}
	return files, nil
}

func (f *sharedFile) rename(topLevel map[string]bool) {
	member := map[*ast.Ident]bool{}
	var insertions []insertion
	for n := range ast.Preorder(f.syntax) {
		switch n := n.(type) {
		case *ast.Field:
			for _, name := range n.Names {
				member[name] = true
			}
		case *ast.FuncDecl:
			member[n.Name] = n.Recv != nil
		case *ast.SelectorExpr:
			member[n.Sel] = true
		case *ast.Ident:
			if topLevel[n.Name] && !member[n] {
				insertions = append(insertions, insertion{n.Pos(), "allocprof"})
			}
		}
	}
	renamed := insert(f.text, f.syntax.FileStart, insertions)
	f.text = bytes.Replace(renamed, []byte("package "+f.syntax.Name.Name), []byte("package runtime"), 1)
}
