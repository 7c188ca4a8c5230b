package heapgraph

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/heapdump"
)

// Matches reports whether a file that starts with head is for [AnalyzeFile].
func Matches(head []byte) bool {
	return strings.HasPrefix(string(head), graphfile.GraphMagic) || strings.HasPrefix(string(head), heapdump.Magic)
}

// AnalyzeFile reads a heap graph or a heap dump. binary is the program that
// wrote it; a graph knows where that was.
func AnalyzeFile(f *os.File, binary string) (*Result, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("a heap graph or dump is read twice, so it must be a regular file")
	}
	head := make([]byte, len(heapdump.Magic))
	_, _ = f.ReadAt(head, 0) // a short file is neither
	if string(head) == heapdump.Magic {
		return analyzeDump(f, info, binary)
	}
	process, err := graphfile.ReadProgram(io.NewSectionReader(f, 0, info.Size()))
	if errors.Is(err, graphfile.ErrNotGraph) {
		return nil, errors.New("neither a heap graph nor a Go heap dump")
	} else if err != nil {
		return nil, err
	}
	program, err := findProgram(&process, f.Name(), binary)
	if err != nil {
		return nil, err
	}
	return Analyze(f, program, Options{})
}

func findProgram(process *graphfile.GraphProgram, graph, binary string) (*Program, error) {
	open := func(path string) (*Program, error) {
		p, err := OpenProgram(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the binary %s is missing", path)
		} else if err != nil {
			return nil, err
		}
		return p, p.match(process)
	}
	if binary != "" {
		return open(binary)
	}
	p, err := open(process.Path)
	if err == nil {
		return p, nil
	}
	// The copy beside a recording outlives go test, and a process has its own.
	for _, other := range []string{strings.TrimSuffix(graph, ".graph") + ".exe", fmt.Sprintf("/proc/%d/exe", process.Pid)} {
		if p, otherErr := open(other); otherErr == nil {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%s; name the right one with -binary", display.Safe(err.Error()))
}

func analyzeDump(dump *os.File, info fs.FileInfo, binary string) (*Result, error) {
	if binary == "" {
		return nil, errors.New("a heap dump does not name its program; give it with -binary")
	}
	program, err := OpenProgram(binary)
	if err != nil {
		return nil, err
	}
	graph, err := heapdump.Scratch()
	if err != nil {
		return nil, err
	}
	defer graph.Close()
	err = heapdump.Convert(graph, dump, info.Size(), program.binary, heapdump.Facts{BinaryPath: binary, Time: info.ModTime()})
	if errors.Is(err, heapdump.ErrWrongBinary) {
		return nil, fmt.Errorf("%s is %w", binary, err)
	} else if err != nil {
		return nil, err
	}
	return Analyze(graph, program, Options{})
}
