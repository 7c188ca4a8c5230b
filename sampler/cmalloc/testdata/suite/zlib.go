//go:build zlib

package main

// #cgo LDFLAGS: -lz
// #include <zlib.h>
// static int begin(z_stream *s) { return deflateInit(s, Z_DEFAULT_COMPRESSION); }
import "C"

import (
	"strings"
	"testing"
)

func init() {
	tests = append(tests, testing.InternalTest{Name: "LibraryLeaksInsideItself", F: libraryLeaksInsideItself})
}

func compress(end bool) {
	var stream C.z_stream
	C.begin(&stream)
	if end {
		C.deflateEnd(&stream)
	}
}

func libraryLeaksInsideItself(t *testing.T) {
	p := window(func() { compress(true) })
	made := p.Total.AllocBytes
	if made < 256<<10 || p.Total.LiveBytes() != 0 {
		t.Fatalf("a stream that was ended: %+v", p.Total)
	}
	p = window(func() {
		for range 10 {
			compress(false)
		}
	})
	if p.Total.LiveBytes() != 10*made {
		t.Errorf("live is %d, want %d", p.Total.LiveBytes(), 10*made)
	}
	for i := range p.Entries {
		if got := strings.Join(names(&p.Entries[i]), " "); !strings.HasPrefix(got, "deflateInit2_ deflateInit_ C.begin main.compress") {
			t.Errorf("the stack is %v", got)
		}
	}
}
