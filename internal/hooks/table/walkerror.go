package table

import (
	"fmt"
	"syscall"
)

// Err returns why no graph was written to path, or nil if one was.
func (o WalkOutcome) Err(path string) error {
	switch o.Problem {
	case 0:
		return nil
	case WalkFileError:
		return fmt.Errorf("no heap graph in %s: %s: %w", path, o.Problem.Text(), syscall.Errno(o.Errno))
	}
	return fmt.Errorf("no heap graph in %s: %s", path, o.Problem.Text())
}
