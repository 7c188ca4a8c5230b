// A plugin that keeps a mebibyte.
package main

var shelf []byte

// Stock is what the host calls.
func Stock() { shelf = make([]byte, 1<<20) }

func main() {}
