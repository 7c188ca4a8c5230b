//go:build go1.24 && loop

package first_test

import (
	"testing"

	"example.com/library/first"
)

func BenchmarkLoop(b *testing.B) {
	first.SetUp(4096)
	for b.Loop() {
		first.Operation()
	}
	first.SetUp(4096)
}
