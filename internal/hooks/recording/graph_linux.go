package recording

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/allocprof/allocprof/internal/hooks/table"
)

// drawTicket is the one write that a reader makes to a recording.
func (m mailbox) drawTicket() (ticket uint32, err error) {
	// By its descriptor, since the name may be a restarted program's by now.
	writable, err := os.OpenFile(fmt.Sprint("/proc/self/fd/", m.file.Fd()), os.O_RDWR, 0)
	if err != nil {
		return 0, fmt.Errorf("that takes writing to the recording: %w", errors.Unwrap(err))
	}
	defer writable.Close()
	// From the start, since a page may be larger than a section.
	memory, err := unix.Mmap(int(writable.Fd()), 0, int(m.offset)+table.SectionAlign, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Munmap(memory) }()

	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errors.New("the recording is cut short")
		}
	}()
	asked := &(*table.WalkMailbox)(unsafe.Pointer(&memory[m.offset])).Asked
	ticket = atomic.AddUint32(asked, 1)
	const wake = 1
	if _, _, errno := unix.Syscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(asked)), wake, 1); errno != 0 {
		return 0, errno
	}
	return ticket, nil
}
