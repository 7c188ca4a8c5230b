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
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/alloctype"
	"github.com/allocprof/allocprof/internal/names/gobinary"
	"github.com/allocprof/allocprof/internal/names/locate"
)

// Program is the binary that a graph is named from. It keeps no file open, and
// serves one analysis at a time.
type Program struct {
	Path      string
	file      *locate.Binary
	source    model.Program
	binary    *gobinary.Binary
	layouts   *alloctype.Layouts
	variables *variables.Table
	bias      uint64 // where the graph's process had it, less where it was linked
}

// OpenProgram reads a Go binary.
func OpenProgram(path string) (*Program, error) {
	file, err := locate.Open(path)
	if err != nil {
		return nil, err
	}
	return NewProgram(file), nil
}

// FindProgram reads the binary that wrote a graph. given and recording are as for
// [locate.Identity.Find], and known as in that Identity.
func FindProgram(graph *graphfile.GraphProgram, given, recording string, known *locate.Binary) (*Program, error) {
	id := identityOf(graph)
	id.Known = known
	file, err := id.Find(given, recording)
	if err != nil {
		return nil, err
	}
	return NewProgram(file), nil
}

// Wrote reports whether a graph is of this program.
func (p *Program) Wrote(graph *graphfile.GraphProgram) bool { return p.match(graph) == nil }

// NewProgram reads the rest of an open binary, and closes its file.
func NewProgram(file *locate.Binary) *Program {
	defer file.ELF.Close()
	p := &Program{Path: file.Path, file: file, binary: file.Binary, layouts: alloctype.NewLayouts(file.Binary)}
	p.source = model.Program{Module: file.Module, GoVersion: file.GoVersion}
	p.variables = variables.Read(file.ELF, p.binary, p.layouts)
	return p
}

func identityOf(g *graphfile.GraphProgram) *locate.Identity {
	return &locate.Identity{
		Of: "graph", Path: g.Path, Pid: int64(g.Pid), BuildID: g.BuildID,
		AnchorName: graphfile.GraphAnchorFunction, Anchor: g.Anchor, TextStart: g.TextStart, TextEnd: g.TextEnd,
	}
}

// OwnFile returns a path of this process's binary that lasts if it is replaced.
func OwnFile() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	path, _ := os.Executable()
	return path
}

// OpenSelf reads this process's binary. The program lasts until release is called.
func OpenSelf() (p *Program, release func(), err error) {
	file, release, err := locate.OpenRunning(OwnFile())
	if err != nil {
		return nil, nil, err
	}
	p = NewProgram(file)
	name, _ := os.Executable()
	p.Path = cmp.Or(name, p.Path)
	return p, release, nil
}

// Binary returns the program's tables.
func (p *Program) Binary() *gobinary.Binary { return p.binary }

// match checks that the program wrote a graph, and finds where it was loaded.
func (p *Program) match(g *graphfile.GraphProgram) (err error) {
	p.bias, err = identityOf(g).Verify(p.file)
	if err == nil && g.WordSize != p.binary.WordSize() {
		return fmt.Errorf("the binary %s has words of another size than the graph's", p.Path)
	}
	return err
}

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

// originOf takes a function, or a variable by its name alone. A symbol with no
// package is the linker's, or the runtime's assembly.
func (p *Program) originOf(f model.Frame) model.Origin {
	if f.Package() == model.UnknownName {
		return model.Runtime
	}
	return p.source.Origin(&f)
}

// blamedCall returns the one of the calls, innermost first, that a path names.
func (p *Program) blamedCall(calls []model.Frame) model.Frame {
	line, _ := model.Blame(calls, p.originOf)
	return calls[line]
}
