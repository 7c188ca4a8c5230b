package objects

import (
	"os"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"
	"unsafe"
)

// The edges end where a page that cannot be read begins, so a read past them faults.
func TestPrefetchingReadsOnlyTheEdges(t *testing.T) {
	page := os.Getpagesize()
	memory, err := syscall.Mmap(-1, 0, 2*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err == nil {
		defer func() { _ = syscall.Munmap(memory) }()
		err = syscall.Mprotect(memory[page:], syscall.PROT_NONE)
	}
	if err != nil {
		t.Fatal(err)
	}
	want := []Edge{{To: 1}, {To: None}, {To: 0}}
	edges := unsafe.Slice((*Edge)(unsafe.Pointer(&memory[page-len(want)*int(unsafe.Sizeof(Edge{}))])), len(want))
	copy(edges, want)
	outlines := []Outline{7, 8}

	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for _, most := range []uint32{0, 1, 8, None} {
		PrefetchTargets(outlines, edges, nil, most)
		PrefetchTargets(outlines, edges, []Edges{{0, 3}, {3, 3}, {2, 1}, {1, 100}, {None, None}}, most)
	}
	if !slices.Equal(edges, want) || !slices.Equal(outlines, []Outline{7, 8}) {
		t.Errorf("the edges are now %v, and the outlines %v", edges, outlines)
	}
}
