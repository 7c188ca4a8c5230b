//go:build !linux

package objects

func mapMemory(int) []byte { return nil }

func unmapMemory([]byte) {}
