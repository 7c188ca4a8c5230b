package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	gobuild "go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"text/template"
)

// workload is something to time. prepare runs inside the window, untimed.
type workload struct {
	name       string
	huge       bool // too slow for the runtime's profiler at rate 1
	depth      int  // if not the default
	countedOps int  // under valgrind, if not 50
	prepare    func() (op func())
}

var workloads = []workload{
	{name: "parser", prepare: parseSource},
	{name: "json", prepare: decodeJSON},
	{name: "template", prepare: executeTemplate},
	{name: "types", depth: 128, countedOps: 2, prepare: checkTypes},
	{name: "http", countedOps: 500, prepare: serveHTTP},
	{name: "heap-100MiB", huge: true, prepare: func() func() { return churnHeap(100 << 20) }},
	{name: "heap-1GiB", huge: true, prepare: func() func() { return churnHeap(1 << 30) }},
	{name: "100-frames", prepare: func() func() { return func() { beneath(100, bareNew(new(*node))) } }},
	{name: "all-cores", prepare: allCores},
	{name: "new", prepare: func() func() { return bareNew(new(*node)) }},
}

func check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "overhead:", err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func parseSource() func() {
	source := must(os.ReadFile(filepath.Join(os.Getenv(sourceVariable), "server.go")))
	return func() { must(parser.ParseFile(token.NewFileSet(), "server.go", source, parser.ParseComments)) }
}

// checkTypes has the deepest stacks of the real workloads, and the most of them.
func checkTypes() func() {
	positions, dir := token.NewFileSet(), os.Getenv(sourceVariable)
	var files []*ast.File
	for _, name := range must(gobuild.ImportDir(dir, 0)).GoFiles {
		files = append(files, must(parser.ParseFile(positions, filepath.Join(dir, name), nil, 0)))
	}
	exports := map[string]string{}
	for line := range strings.Lines(os.Getenv(exportsVariable)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[strings.TrimPrefix(path, "vendor/")] = file
	}
	open := func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }
	config := types.Config{Importer: importer.ForCompiler(positions, "gc", open)}
	op := func() {
		info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{}}
		must(config.Check("net/http", positions, files, info))
	}
	op() // reads the imports
	return op
}

type order struct {
	ID       int
	Customer string
	Paid     bool
	Lines    []orderLine
}

type orderLine struct {
	Product string
	Count   int
	Price   float64
}

func orders(n int) []order {
	all := make([]order, n)
	for i := range all {
		all[i] = order{ID: i * 7919, Customer: fmt.Sprint("customer number ", i), Paid: i%3 == 0}
		for j := range 1 + i%5 {
			all[i].Lines = append(all[i].Lines, orderLine{fmt.Sprint("product ", i*j), 1 + j, float64(i*j) / 8})
		}
	}
	return all
}

// decodeJSON decodes into interfaces, which allocates the most.
func decodeJSON() func() {
	text := must(json.Marshal(orders(500)))
	return func() {
		var decoded any
		check(json.Unmarshal(text, &decoded))
	}
}

func executeTemplate() func() {
	invoice := template.Must(template.New("").Parse(`{{range .}}{{.ID}} {{.Customer | printf "%q"}}{{if .Paid}} paid{{end}}
{{range $i, $line := .Lines}}  {{$i}}. {{$line.Product}} × {{.Count}} at {{printf "%.2f" .Price}}
{{end}}{{end}}`))
	data := orders(200)
	return func() { check(invoice.Execute(io.Discard, data)) }
}

func serveHTTP() func() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var posted []order
		check(json.NewDecoder(r.Body).Decode(&posted))
		check(json.NewEncoder(w).Encode(posted))
	}))
	body := string(must(json.Marshal(orders(3))))
	return func() {
		response, err := server.Client().Post(server.URL, "application/json", strings.NewReader(body))
		check(err)
		must(io.Copy(io.Discard, response.Body))
		check(response.Body.Close())
	}
}

// node takes 48 bytes.
type node struct {
	next *node
	_    [40]byte
}

//go:noinline
func list(nodes int) (head *node) {
	for range nodes {
		head = &node{next: head}
	}
	return head
}

// churnHeap replaces a quarter of a live heap, and then collects it.
func churnHeap(bytes int) func() {
	const nodes = 1000
	lists := make([]*node, bytes/48/nodes)
	for i := range lists {
		lists[i] = list(nodes)
	}
	next := 0
	return func() {
		for range len(lists) / 4 {
			lists[next%len(lists)] = list(nodes)
			next++
		}
		runtime.GC()
	}
}

func bareNew(sink **node) func() {
	return func() {
		for range 10_000 {
			*sink = new(node)
		}
	}
}

//go:noinline
func beneath(frames int, f func()) {
	if frames == 0 {
		f()
	} else {
		beneath(frames-1, f)
	}
}

func allCores() func() {
	return func() {
		var cores sync.WaitGroup
		for range runtime.GOMAXPROCS(0) {
			cores.Go(func() {
				op := bareNew(&new([16]*node)[8]) // on a cache line of its own
				for range 10 {
					op()
				}
			})
		}
		cores.Wait()
	}
}
