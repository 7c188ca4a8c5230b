// Parser profiles a real workload: it parses the source of net/http with
// go/parser, and keeps every fourth tree.
package main

import (
	"flag"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/stackcollect"
)

func parseAndKeepSome(pkg *build.Package) (kept []*ast.File, err error) {
	files := token.NewFileSet()
	for i, name := range pkg.GoFiles {
		tree, err := parser.ParseFile(files, filepath.Join(pkg.Dir, name), nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		if i%4 == 0 {
			kept = append(kept, tree)
		}
	}
	return kept, nil
}

func run(report io.Writer, importPath string, rate, top int) error {
	pkg, err := build.Import(importPath, "", 0)
	if err != nil {
		return err
	}
	session, err := sampler.Start(sampler.Rate(rate))
	if err != nil {
		return err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	trees, parseErr := parseAndKeepSome(pkg)
	runtime.ReadMemStats(&after)
	p, err := session.Stop()
	if parseErr != nil {
		return parseErr
	}
	if err != nil {
		return err
	}
	runtime.KeepAlive(trees) // or Stop would find them unreachable

	fmt.Fprintf(report, "Parsed %d files of %s and kept %d.\n", len(pkg.GoFiles), importPath, len(trees))
	fmt.Fprintf(report, "The profile has %d bytes in %d objects.\n", p.Total.AllocBytes, p.Total.Allocs+p.UnplacedObjects)
	fmt.Fprintf(report, "The runtime has %d bytes in %d objects.\n", after.TotalAlloc-before.TotalAlloc, after.Mallocs-before.Mallocs)
	for _, table := range []dump.Dumper{
		dump.Table(report, dump.Limit(top), dump.ByValue(stackcollect.AllocSpace)),
		dump.Table(report, dump.Limit(top), dump.GroupBy(stackcollect.ByType)),
	} {
		fmt.Fprintln(report)
		if err := table.Dump(p); err != nil {
			return err
		}
	}
	return nil
}

func main() {
	importPath := flag.String("package", "net/http", "the package of the standard library to parse")
	rate := flag.Int("rate", 1, "mean bytes between samples")
	top := flag.Int("n", 10, "rows in each table")
	flag.Parse()
	if err := run(os.Stdout, *importPath, *rate, *top); err != nil {
		log.Fatal(err)
	}
}
