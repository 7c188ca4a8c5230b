// Package second has a TestMain, and a benchmark with the name of one in first.
package second

import (
	"os"
	"testing"

	"example.com/library/first"
)

var kept [][]byte

func TestMain(m *testing.M) {
	first.SetUp(4096)
	m.Run()
}

func BenchmarkReset(b *testing.B) {
	for i := 0; i < b.N; i++ {
		first.Operation()
	}
}

var tiny *int64

func BenchmarkTiny(b *testing.B) {
	if os.Getenv("LIBRARY_FAULT") == "" {
		b.SkipNow()
	}
	for i := 0; i < b.N; i++ {
		first.Operation()
		tiny = new(int64)
		tiny = new(int64)
	}
}

func BenchmarkCrash(b *testing.B) {
	if os.Getenv("LIBRARY_FAULT") != "" {
		panic("crash")
	}
	b.SkipNow()
}

func TestKeep(t *testing.T) {
	if os.Getenv("LIBRARY_FAULT") != "" {
		kept = append(kept, make([]byte, 64<<10))
	}
	first.Operation()
}
