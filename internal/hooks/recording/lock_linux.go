package recording

import (
	"os"

	"golang.org/x/sys/unix"
)

// isLocked tests for the writer's lock without taking one, which could turn
// away a program that is just starting.
func isLocked(file *os.File) bool {
	lock := unix.Flock_t{Type: unix.F_RDLCK}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) == nil && lock.Type != unix.F_UNLCK
}
