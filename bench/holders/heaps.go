package main

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
)

// program is a package's syntax and types.
var program struct {
	positions *token.FileSet
	files     []*ast.File
	info      *types.Info
	pkg       *types.Package
}

func checkPackage() (release func(), err error) {
	build.Default.CgoEnabled = false
	found, err := build.Import(*checked, "", 0)
	if err != nil {
		return nil, err
	}
	program.positions = token.NewFileSet()
	for _, name := range found.GoFiles {
		file, err := parser.ParseFile(program.positions, filepath.Join(found.Dir, name), nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		program.files = append(program.files, file)
	}
	program.info = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{}, Scopes: map[ast.Node]*types.Scope{},
	}
	config := types.Config{Importer: importer.ForCompiler(program.positions, "source", nil)}
	program.pkg, err = config.Check(*checked, program.positions, program.files, program.info)
	return func() { program.positions, program.files, program.info, program.pkg = nil, nil, nil, nil }, err
}

// holdRequests keeps requests waiting in a server of this process.
func holdRequests() (release func(), err error) {
	proceed, arrived := make(chan struct{}), make(chan error, *connections)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		err := r.ParseForm()
		arrived <- err
		<-proceed
		_, _ = fmt.Fprint(w, len(r.Form))
	}))
	var clients sync.WaitGroup
	release = func() {
		close(proceed)
		clients.Wait()
		server.Close()
	}
	for i := 0; i < *connections && err == nil; i++ {
		clients.Go(func() {
			response, err := server.Client().PostForm(server.URL, map[string][]string{"order": {fmt.Sprint(i)}})
			if err != nil {
				arrived <- err
				return
			}
			_ = response.Body.Close()
		})
		err = <-arrived
	}
	return release, err
}
