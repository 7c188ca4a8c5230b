package recording

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/hooks/ctable"
	"github.com/allocprof/allocprof/internal/hooks/reader"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// program is the binary that wrote a recording. Its addresses, and so the
// profile's, are those of the file and not of the process.
type program struct {
	reader.Program
	mappings []index.Mapping
	source   index.Program
	name     string // as recorded
	missing  string // why the binary is not at hand, if so
}

// identity is what a recording says of its binary.
type identity struct {
	table.Program
	path, buildID string
}

func findProgram(view *table.View, recording, binary string) (*program, error) {
	id := identity{Program: view.Header.Program}
	path, pathOK := view.Text(id.Path)
	buildID, idOK := view.Text(id.BuildID)
	if !pathOK || !idOK || id.Anchor == 0 {
		return nil, errors.New("offset 112: the recording does not say which program wrote it")
	}
	id.path, id.buildID = strings.Join(path, ""), strings.Join(buildID, "")
	p, err := id.find(recording, binary)
	if err != nil {
		return nil, err
	}
	p.name = filepath.Base(id.path)
	return p, nil
}

// find fails only if a binary is named and is not the one.
func (id *identity) find(recording, binary string) (*program, error) {
	const standAlone = "where the binary is, allocprof convert -o FILE.pb.gz RECORDING makes a small file that stands alone"
	if binary != "" {
		p, err := id.open(binary)
		if err != nil {
			return nil, fmt.Errorf("%s; %s", display.Safe(err.Error()), standAlone)
		}
		return p, nil
	}
	p, err := id.open(id.path)
	if err == nil {
		return p, nil
	}
	// A copy that outlives go test, and the running process's own.
	for _, other := range []string{recording + ".exe", fmt.Sprintf("/proc/%d/exe", id.Pid)} {
		if p, otherErr := id.open(other); otherErr == nil {
			return p, nil
		}
	}
	return &program{missing: fmt.Sprintf("There are no stacks or types, because %s. Name the right one with -binary; or, %s.", display.Safe(err.Error()), standAlone)}, nil
}

func (id *identity) open(path string) (*program, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the binary %s is missing", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("the binary %s is not a regular file", path)
	}
	binary, err := gobinary.Open(path)
	if err != nil {
		return nil, err
	}
	anchor, found := binary.FunctionAddress(table.AnchorFunction)
	sameFile := info.Size() == id.Size && info.ModTime().UnixNano() == id.Modified
	switch {
	case binary.BuildID != id.buildID || !found:
		return nil, fmt.Errorf("the binary %s was rebuilt, or is another program: its build id is not the recording's", path)
	// A build system may leave the id out, or give every binary the same word.
	case !strings.Contains(id.buildID, "/") && !sameFile:
		return nil, fmt.Errorf("the binary %s has no build id of its own, and its size or time is not the recording's", path)
	}
	bias := id.Anchor - anchor
	mapping := index.Mapping{Start: id.TextStart - bias, Limit: id.TextEnd - bias, File: path, BuildID: binary.GNUBuildID}
	return newProgram(binary, bias, mapping), nil
}

func newProgram(binary *gobinary.Binary, bias uint64, mapping index.Mapping) *program {
	source := index.Program{Module: binary.Module, GoVersion: binary.GoVersion}
	return &program{mappings: []index.Mapping{mapping}, source: source, Program: reader.Program{
		Bias:  bias,
		Image: binary,
		Frame: func(pc uintptr) index.Frame { return index.Frame(binary.Frame(uint64(pc))) },
		Expand: func(calls []uintptr, pc uintptr) []uintptr {
			for _, call := range binary.Expand(nil, []uint64{uint64(pc)}) {
				calls = append(calls, uintptr(call))
			}
			return calls
		},
	}}
}

func (p *program) forC() ctable.Program {
	c := ctable.Program{Name: p.name, Bias: p.Bias, Expand: p.Expand, Frame: p.Frame}
	if len(p.mappings) > 0 {
		c.Paths = []string{p.mappings[0].File}
	}
	return c
}
