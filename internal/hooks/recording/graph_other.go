//go:build !linux

package recording

import "errors"

// drawTicket is never reached, since no recording here is locked.
func (mailbox) drawTicket() (uint32, error) { return 0, errors.ErrUnsupported }
