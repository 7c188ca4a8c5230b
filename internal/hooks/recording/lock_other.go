//go:build !linux

package recording

import "os"

// isLocked is false because only Linux programs write recordings.
func isLocked(*os.File) bool { return false }
