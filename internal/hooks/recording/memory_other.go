//go:build !linux

package recording

func mapMemory(int) (memory []byte, free func()) { return nil, nil }
