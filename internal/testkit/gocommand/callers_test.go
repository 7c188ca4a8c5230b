package gocommand

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryTestRunsCompilersThroughThisPackage(t *testing.T) {
	root, err := Root()
	check(t, err)
	runsCompiler := regexp.MustCompile(`^exec\.Command(Context)?\((.*?, )?"(go|cc|gcc|g\+\+|clang)"`)
	files, found := token.NewFileSet(), 0
	check(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") || strings.Contains(path[len(root):], "testdata") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		found++
		for _, declaration := range file.Decls {
			var direct ast.Node
			var seenByCache bool
			for node := range ast.Preorder(declaration) {
				if call, ok := node.(*ast.CallExpr); ok {
					text := types.ExprString(call)
					seenByCache = seenByCache || strings.HasPrefix(text, "gocommand.")
					if runsCompiler.MatchString(text) {
						direct = call
					}
				}
			}
			if direct != nil && !seenByCache {
				t.Errorf("%s: the test cache cannot see what this reads: use gocommand.Command", files.Position(direct.Pos()))
			}
		}
		return nil
	}))
	if found < 50 {
		t.Errorf("only %d test files were found", found)
	}
}
