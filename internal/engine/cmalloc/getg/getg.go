//go:build amd64 || arm64

// Package getg is apart because a package with cgo can have no Go assembly.
package getg

// Address returns the address of the runtime's record of the calling goroutine.
func Address() uintptr
