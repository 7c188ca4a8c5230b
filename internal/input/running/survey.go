package running

import (
	"context"
	"time"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/heapgraph/goprocess"
	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/names/procmaps"
)

func (p *process) addSurvey(whole *model.Process, f *goprocess.Figures) {
	has := func(function string) bool {
		_, found := p.binary.FunctionAddress(function)
		return found
	}
	whole.Survey = &model.Survey{
		Collector: model.Collector{GOGC: f.GOGC, HasGOGC: true, RecentGCs: table.RecentGCs(f.GCEnds, time.Now().UnixNano()), CPUShare: f.GCShare},
		C:         model.CCodeOf(has("crosscall2"), has("github.com/allocprof/allocprof/internal/engine/cmalloc.startHooks")),
	}
	whole.Survey.Collector.SetForced(f.Forced, f.Collections)
	account.Measure(whole, p.memory.Dir, func(procmaps.Region) bool { return false })
}

// findBlockingCall polls for the blocking call that made the runtime start many threads. Threads
// outlive such calls, which may come in short bursts, so it polls until it sees one or found is called.
func (p *process) findBlockingCall(ctx context.Context) (found func() []model.Frame) {
	const period, restPerLook = 50 * time.Millisecond, 10
	ctx, stop := context.WithCancel(ctx)
	result := make(chan []model.Frame, 1)
	go func() {
		var call []model.Frame
		for call == nil && ctx.Err() == nil {
			began := time.Now()
			if account.ThreadsOf(p.memory.Dir) >= model.ManyThreads {
				call = p.blockingCall(ctx)
			}
			select {
			case <-time.After(max(period, restPerLook*time.Since(began))):
			case <-ctx.Done():
			}
		}
		result <- call
	}()
	return func() []model.Frame {
		stop()
		return <-result
	}
}

// blockingCall returns the commonest one right now. Summed over polls, calls that always block would outvote a burst.
func (p *process) blockingCall(ctx context.Context) []model.Frame {
	var blocked model.BlockedCalls
	// The next snapshot reports a process that has gone.
	_ = p.runtime.Blocked(untilDone{ctx}, func(pcs []uint64) {
		var stack []model.Frame
		for _, pc := range p.binary.Expand(nil, pcs[:min(len(pcs), table.BlockedFrames)]) {
			stack = append(stack, p.binary.Frame(pc))
		}
		blocked.Add(stack, 1)
	})
	return blocked.Commonest()
}
