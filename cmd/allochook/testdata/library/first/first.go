// Package first has benchmarks of every shape.
package first

var Sink []byte

//go:noinline
func Operation() {
	Sink = make([]byte, 128)
	Sink = make([]byte, 128)
}

//go:noinline
func SetUp(bytes int) { Sink = make([]byte, bytes) }
