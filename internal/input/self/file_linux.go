package self

import (
	"context"
	"os"
	"syscall"
)

// isInMemory reports whether what is written to a file counts as the process's memory.
func isInMemory(file *os.File) bool {
	const tmpfs, ramfs = 0x01021994, 0x858458f6
	var disk syscall.Statfs_t
	if syscall.Fstatfs(int(file.Fd()), &disk) != nil {
		return false
	}
	kind := uint32(disk.Type)
	return kind == tmpfs || kind == ramfs
}

// writeUntilDone makes the runtime's next write to a file fail once ctx is done,
// which ends its walk. Closing the descriptor would free its number for another
// file, so a read-only one takes its place.
func writeUntilDone(ctx context.Context, file *os.File, write func() error) error {
	descriptor, replaced := int(file.Fd()), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(replaced)
		null, err := os.Open(os.DevNull)
		if err == nil { // or else the walk runs to its end
			_ = syscall.Dup3(int(null.Fd()), descriptor, syscall.O_CLOEXEC)
			_ = null.Close()
		}
	})
	err := write()
	if !stop() {
		<-replaced
		return context.Cause(ctx)
	}
	return err
}
