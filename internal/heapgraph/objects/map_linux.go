package objects

import "syscall"

// mapMemory returns nil if the system refuses.
func mapMemory(size int) []byte {
	memory, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		return nil
	}
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) // only advice
	return memory
}

func unmapMemory(memory []byte) { _ = syscall.Munmap(memory) }
