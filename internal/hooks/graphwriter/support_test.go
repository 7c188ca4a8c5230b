package graphwriter

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"unsafe"

	"github.com/allocprof/allocprof/internal/testkit/graphtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func emptyFile(t *testing.T) *os.File {
	t.Helper()
	if !Available() {
		t.Skip("needs the hooked runtime: run it with allochook test")
	}
	f, err := os.Create(filepath.Join(t.TempDir(), "graph"))
	check(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

func load(t *testing.T, f *os.File) *graphtest.Graph {
	t.Helper()
	g, err := graphtest.Load(f.Name())
	check(t, err)
	return g
}

// take drops the garbage of earlier tests first, as that holds their graphs.
func take(t *testing.T, table uintptr) *graphtest.Graph {
	t.Helper()
	f := emptyFile(t)
	runtime.GC()
	check(t, Write(f, table))
	return load(t, f)
}

func addressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

func metric(name string) uint64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

type node struct {
	left, right *node
	_           int
}

func tree(levels int) *node {
	if levels == 0 {
		return nil
	}
	return &node{left: tree(levels - 1), right: tree(levels - 1)}
}
