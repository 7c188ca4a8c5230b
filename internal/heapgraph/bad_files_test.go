package heapgraph_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/heapgraph/graphfile"
	"github.com/allocprof/allocprof/internal/heapgraph/heapdump"
	"github.com/allocprof/allocprof/internal/input"
)

func analyzeBytes(t *testing.T, data []byte, binary string) (*input.Contents, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := input.Read(t.Context(), []string{path}, input.Options{Binary: binary}, input.Want{Holders: true})
	if err != nil {
		return nil, err
	}
	return r.Contents[0], nil
}

func TestBadFilesGetClearErrors(t *testing.T) {
	dump := heapgraph.OwnDump(t)
	p, release, err := heapgraph.OpenSelf()
	if err != nil {
		t.Skip(err)
	}
	defer release()
	graph := heapgraph.SmallGraph(p, heapgraph.OwnProcess(p))
	if r, err := analyzeBytes(t, graph, ""); err != nil || r.Held.Total.LiveBytes() != 5<<10 {
		t.Fatalf("a sound graph gives %+v, %v", r, err)
	}
	rebuilt, moved := heapgraph.OwnProcess(p), heapgraph.OwnProcess(p)
	rebuilt.BuildID, moved.Path = "another/id", "/no/such/program"
	flipped := bytes.Replace(graph, []byte("select"), []byte("seleck"), 1)
	goCommand, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name         string
		file         []byte
		binary, want string
	}{
		{"an empty file", nil, "", "the input is empty"},
		{"a cut graph", graph[:len(graph)-9], "", "cut short"},
		{"a changed byte", flipped, "", "checksum"},
		{"a later version", []byte(graphfile.GraphMagic + "\x63"), "", "version 99"},
		{"a rebuilt binary", heapgraph.SmallGraph(p, rebuilt), "", "was rebuilt"},
		{"a missing binary", heapgraph.SmallGraph(p, moved), "", "/no/such/program is missing; name the right one with -binary"},
		{"another binary", graph, goCommand, "another program"},
		{"no binary at all", graph, "files_test.go", "ELF"},
		{"a dump alone", dump, "", "give it with -binary"},
		{"a cut dump", dump[:len(dump)/2], p.Path, "cut short"},
		{"a dump of junk", append(dump[:len(heapdump.Magic):len(heapdump.Magic)], 0x7f), p.Path, "damaged"},
		{"a dump of another binary", dump, goCommand, "not the binary that wrote the heap dump"},
	} {
		if _, err := analyzeBytes(t, c.file, c.binary); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
	for n := range graph {
		if _, err := heapgraph.Analyze(bytes.NewReader(graph[:n]), p, heapgraph.Options{}); err == nil {
			t.Errorf("the first %d of %d bytes pass for a graph", n, len(graph))
		}
	}
}
