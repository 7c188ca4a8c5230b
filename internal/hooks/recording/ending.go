package recording

import (
	"fmt"
	"time"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/hooks/table"
)

// lastSeen is the time of the program's end, or else of its last sign of life.
func (r *Recording) lastSeen() time.Time {
	h := r.view.Header
	tick, _ := r.view.LastTick()
	return time.Unix(0, max(h.Start, h.CycleTime, h.End.Time, tick.Time))
}

// Ending says which program ran, from when to when, and how it ended. It is
// empty if the program was still running at the last Read.
func (r *Recording) Ending() string {
	if !r.ended {
		return ""
	}
	h := r.view.Header
	until, how := "to", ""
	switch end := h.End; {
	case end.Cause == table.Exited:
		how = fmt.Sprintf("and exited with status %d", end.Status)
	case end.Cause == table.Crashed:
		how = "and crashed, by a panic or a fatal error"
	case end.Cause == table.Signalled:
		how = fmt.Sprintf("and died of signal %d", end.Status)
	case h.Version == 1 || h.Flags&table.InLibrary != 0:
		until, how = "to at least", "and did not record how it ended"
	default:
		until, how = "to at least", "and was killed (unless this is a copy made while it ran)"
	}
	const layout = time.DateTime + " MST"
	return fmt.Sprintf("The program %s (pid %d) ran from %s %s %s, %s.", display.Safe(r.program.name), h.Program.Pid,
		time.Unix(0, h.Start).Format(layout), until, r.lastSeen().Format(layout), how)
}
