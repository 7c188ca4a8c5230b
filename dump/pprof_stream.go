package dump

import (
	"bufio"
	"bytes"

	"github.com/allocprof/allocprof/internal/names/pcindex"
	"github.com/allocprof/allocprof/internal/stream"
	"github.com/allocprof/allocprof/stackcollect"
)

// pprofFormat can do without a Profile, since pprof's samples need no order, may
// repeat a stack, and refer to their frames by number.
type pprofFormat struct{ *format }

// Begin implements [stream.Dumper].
func (f pprofFormat) Begin(hasPeak bool) stream.Dump {
	s := &pprofStream{format: *f.format}
	s.writer = newPprofWriter(&s.file, hasPeak, &f.config)
	return s
}

type pprofStream struct {
	format format
	writer *pprofWriter
	file   bytes.Buffer
	// notable are the entries that decide a profile's caveats: any one, and those
	// that stand for what was past a limit.
	notable []stackcollect.Entry

	index  pcindex.Index
	frames []int32 // the writer's numbers, by number in index
	stack  []int32 // reused
}

func (s *pprofStream) Add(site stackcollect.Site, sum stackcollect.Sum) {
	e := stackcollect.Entry{
		Stats: sum.Stats, Peak: sum.Peak, Lifetimes: sum.Lifetimes,
		Type: site.Type, Tag: site.Tag, Labels: site.Labels,
		Truncated: site.Truncated, OffHeap: site.OffHeap, Overflow: site.Overflow,
	}
	if s.notable == nil || e.Overflow || e.Tag == stackcollect.FoldedTag || e.Labels[stackcollect.FoldedTag] != "" {
		s.notable = append(s.notable, e)
	}
	if len(site.Stack) == 0 {
		s.writer.addSample(&e, s.writer.locations.number(shownStack(&e)), false)
		return
	}
	stack := s.stack[:0]
	for _, pc := range site.Stack {
		n := s.index.Number(uint64(pc))
		if n == len(s.frames) {
			frame := stackcollect.CallerFrame(pc)
			s.frames = append(s.frames, int32(s.writer.locations.frames.Number(&frame)))
		}
		stack = append(stack, s.frames[n])
	}
	s.stack = stack
	s.writer.addSample(&e, stack, false)
}

func (s *pprofStream) Finish(header *stackcollect.Profile) error {
	p := *header
	p.Entries = s.notable
	s.format.encode = func(w *bufio.Writer, p *stackcollect.Profile, c *config) error {
		if err := s.writer.finish(p, c); err != nil {
			return err
		}
		_, err := s.file.WriteTo(w)
		return err
	}
	return s.format.Dump(&p)
}
