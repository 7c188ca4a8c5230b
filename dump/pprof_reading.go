package dump

import (
	"bufio"

	"github.com/allocprof/allocprof/internal/pcindex"
	"github.com/allocprof/allocprof/internal/reading"
	"github.com/allocprof/allocprof/stackcollect"
)

// pprofFormat can do without a Profile, since pprof's samples need no order and
// refer to their frames by number.
type pprofFormat struct{ *format }

// DumpReading implements [reading.Dumper].
func (f pprofFormat) DumpReading(r *reading.Reading) error {
	direct := *f.format
	direct.encode = func(w *bufio.Writer, header *stackcollect.Profile, c *config) error {
		pw, err := startPprof(w, header, c)
		if err != nil {
			return err
		}
		p := *header
		p.Entries = pw.addCollected(r.Collector)
		return pw.finish(&p)
	}
	return direct.Dump(&r.Header)
}

// addCollected returns the entries that decide a profile's caveats: any one, and
// those that stand for what was past a limit.
func (w *pprofWriter) addCollected(collector *stackcollect.Collector) (notable []stackcollect.Entry) {
	var index pcindex.Index
	var frames, stack []int32 // the numbers of frames: by number in index, and of one site
	collector.Each(func(site stackcollect.Site, sum stackcollect.Sum) {
		e := stackcollect.Entry{
			Stats: sum.Stats, Peak: sum.Peak, Lifetimes: sum.Lifetimes,
			Type: site.Type, Tag: site.Tag, Labels: site.Labels,
			Truncated: site.Truncated, OffHeap: site.OffHeap, Overflow: site.Overflow,
		}
		if notable == nil || e.Overflow || e.Tag == stackcollect.FoldedTag || e.Labels[stackcollect.FoldedTag] != "" {
			notable = append(notable, e)
		}
		if len(site.Stack) == 0 {
			w.addSample(&e, w.locations.number(shownStack(&e)), false)
			return
		}
		stack = stack[:0]
		for _, pc := range site.Stack {
			n := index.Number(uint64(pc))
			if n == len(frames) {
				frame := stackcollect.CallerFrame(pc)
				frames = append(frames, int32(w.locations.frames.Number(&frame)))
			}
			stack = append(stack, frames[n])
		}
		w.addSample(&e, stack, false)
	})
	return notable
}
