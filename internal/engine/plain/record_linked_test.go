//go:build !go1.28 && !allocprof_publicapi

package plain

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func TestTheMirrorIsTheRuntimes(t *testing.T) {
	goroot, err := gocommand.GoRoot()
	if err != nil {
		t.Fatal(err)
	}
	declarations := map[string]string{}
	for _, name := range []string{"internal/profilerecord/profilerecord.go", "runtime/mprof.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(goroot, "src", name), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.FuncDecl:
				declarations[n.Name.Name] = types.ExprString(n.Type)
			case *ast.TypeSpec:
				if fields, ok := n.Type.(*ast.StructType); ok {
					declarations[file.Name.Name+"."+n.Name.Name] = describeFields(fields)
				}
			}
		}
	}
	mirror := ""
	for field := range reflect.TypeFor[record]().Fields() {
		mirror += fmt.Sprintf("%s %s;", field.Name, field.Type)
	}
	for name, want := range map[string]string{
		"profilerecord.MemProfileRecord": mirror,
		"pprof_memProfileInternal":       "func(p []profilerecord.MemProfileRecord, inuseZero bool) (n int, ok bool)",
	} {
		if declarations[name] != want {
			t.Errorf("%s is %s, want %s", name, declarations[name], want)
		}
	}
}

func describeFields(s *ast.StructType) (text string) {
	for _, field := range s.Fields.List {
		for _, name := range field.Names {
			text += name.Name + " " + types.ExprString(field.Type) + ";"
		}
	}
	return text
}
