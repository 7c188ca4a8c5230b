package heapgraph

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/variables"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/names/alloctype"
	"github.com/allocprof/allocprof/internal/names/elfimage"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// Program is the binary that a graph is named from. It keeps no file open, and
// serves one analysis at a time.
type Program struct {
	Path      string
	binary    *gobinary.Binary
	layouts   *alloctype.Layouts
	variables *variables.Table
	bias      uint64 // where the graph's process had it, less where it was linked
}

// OpenProgram reads a Go binary.
func OpenProgram(path string) (*Program, error) {
	f, err := elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	p := &Program{Path: path}
	if p.binary, err = gobinary.New(f); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p.layouts = alloctype.NewLayouts(p.binary)
	p.variables = variables.Read(f, p.binary, p.layouts)
	return p, nil
}

// ownFile returns a path of this process's binary that lasts if it is replaced.
func ownFile() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	path, _ := os.Executable()
	return path
}

// CheckSelf says cheaply whether [OpenSelf] has a chance.
func CheckSelf() error {
	f, err := elfimage.Open(ownFile())
	if err != nil {
		return fmt.Errorf("holders are named from the program's ELF file: %w", err)
	}
	return f.Close()
}

// OpenSelf reads this process's binary.
func OpenSelf() (*Program, error) {
	p, err := OpenProgram(ownFile())
	if name, _ := os.Executable(); err == nil {
		p.Path = cmp.Or(name, p.Path)
	}
	return p, err
}

// Binary returns the program's tables.
func (p *Program) Binary() *gobinary.Binary { return p.binary }

// match checks that the program wrote a graph, and finds where it was loaded.
func (p *Program) match(g *graphfile.GraphProgram) error {
	anchor, found := p.binary.FunctionAddress(graphfile.GraphAnchorFunction)
	p.bias = g.Anchor - anchor
	text := p.binary.Text()
	switch {
	case !found || g.WordSize != p.binary.WordSize() || g.BuildID != p.binary.BuildID && g.BuildID != p.binary.GNUBuildID:
		return fmt.Errorf("the binary %s was rebuilt, or is another program: its build id is not the graph's", p.Path)
	// A build system may leave the id out, or give every binary the same word.
	case !strings.Contains(g.BuildID, "/") && g.TextEnd != 0 && (g.TextStart-p.bias != text.Start || g.TextEnd-p.bias-text.End > paddingLimit):
		return fmt.Errorf("the binary %s has no build id of its own, and its code is not where the graph's was", p.Path)
	}
	return nil
}

// paddingLimit is how far the end of the text may lie past the last function.
const paddingLimit = 64

func (p *Program) loaded(start, end uint64) gobinary.Range {
	return gobinary.Range{Start: start + p.bias, End: end + p.bias}
}

func (p *Program) typeAt(address uint64) *alloctype.Type { return p.layouts.At(address - p.bias) }

func (p *Program) structNamed(name string) *alloctype.Type { return p.layouts.Struct(name) }

func (p *Program) closureAt(code uint64) (string, *alloctype.Type) {
	name, entry, ok := p.binary.Func(code - p.bias)
	if !ok || entry != code-p.bias {
		return "", nil
	}
	return display.ShortName(strings.TrimSuffix(name, "-fm")), p.variables.Closure(entry)
}

// author is whose code a function or a variable is. Its values are in the order
// in which their roots are tried.
type author int

const (
	user author = iota
	standardLibrary
	profiler
	goRuntime
)

const ownModule = "github.com/allocprof/allocprof/"

// authorOf takes the linker's name of a function or a variable.
func authorOf(name string) author {
	qualified, _, _ := strings.Cut(name, "[")
	last := strings.LastIndexByte(qualified, '/') + 1
	pkg := name[:last+max(strings.IndexByte(name[last:], '.'), 0)]
	folder, _, _ := strings.Cut(pkg, "/")
	switch {
	case pkg == "" || pkg == "runtime" || folder == "internal" || strings.HasPrefix(pkg, "go:"):
		return goRuntime
	case index.IsStandard(name):
		return standardLibrary
	case strings.HasPrefix(pkg, ownModule) && !strings.HasSuffix(pkg, "_test"):
		return profiler
	}
	return user
}
