package dump

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/frametable"
	"github.com/allocprof/allocprof/stackcollect"
)

// Mprof writes the binary format of skynet-mprof: stacks and their four
// counters, with names cut to 255 bytes. Its counters are unsigned and 32 bits
// wide, so a larger entry is split into records that add up to it, and a
// profile with a negative counter, such as a diff, is refused.
func Mprof(w io.Writer, opts ...Option) Dumper { return newFormat("mprof", writeMprof, w, opts) }

var (
	errMprofNegative = errors.New("the format cannot hold negative figures, such as those of a diff: use pprof or JSON")
	errMprofTooLarge = errors.New("the file would pass the format's limit of 4 GiB: use pprof or JSON")
)

func writeMprof(w *bufio.Writer, p *stackcollect.Profile, _ *config) error {
	const nameCountSize, nameOverhead, recordOverhead, idSize = 4, 1 + 8, 5 * 4, 8
	entries := everyEntry(p)
	var frames frametable.Table
	size := int64(nameCountSize)
	for _, e := range entries {
		if min(e.Allocs, e.AllocBytes, e.Frees, e.FreeBytes) < 0 {
			return errMprofNegative
		}
		stack := shownStack(e)
		for i := range stack {
			frames.Number(&stack[i])
		}
		for _, part := range mprofParts(e.Stats) {
			if size += mprofRecords(part) * (recordOverhead + idSize*int64(len(stack))); size > math.MaxUint32 {
				return errMprofTooLarge
			}
		}
	}
	names, ids := make([]string, len(frames.Frames)), mprofIDs(frames.Frames)
	for n, f := range frames.Frames {
		name := display.Safe(f.Name())
		names[n] = strings.ToValidUTF8(name[:min(len(name), math.MaxUint8)], "")
		size += nameOverhead + int64(len(names[n]))
	}
	if size > math.MaxUint32 {
		return errMprofTooLarge
	}

	order := binary.BigEndian
	_, _ = w.Write(order.AppendUint32(order.AppendUint32(nil, uint32(size)), uint32(len(names))))
	for n, name := range names {
		_, _ = w.Write(order.AppendUint64(append(append(w.AvailableBuffer(), byte(len(name))), name...), ids[n]))
	}
	var trace []byte
	for _, e := range entries {
		stack := shownStack(e)
		trace = order.AppendUint32(trace[:0], uint32(len(stack)))
		for i := range stack {
			trace = order.AppendUint64(trace, ids[frames.Number(&stack[i])])
		}
		for _, part := range mprofParts(e.Stats) {
			writeMprofRecords(w, part, trace)
		}
	}
	return nil
}

// mprofParts sets what is live apart from what was freed, if s must be split.
// Shared out together, they could leave a record with live objects but no live
// bytes, and the viewer skips such a record.
func mprofParts(s stackcollect.Stats) []stackcollect.Stats {
	if mprofRecords(s) == 1 || min(s.LiveObjects(), s.LiveBytes(), s.FreeBytes) <= 0 {
		return []stackcollect.Stats{s}
	}
	return []stackcollect.Stats{
		{Allocs: s.LiveObjects(), AllocBytes: s.LiveBytes()},
		{Allocs: s.Frees, Frees: s.Frees, AllocBytes: s.FreeBytes, FreeBytes: s.FreeBytes},
	}
}

// mprofRecords returns how many records it takes to hold s.
func mprofRecords(s stackcollect.Stats) int64 {
	return (max(s.Allocs, s.AllocBytes, s.Frees, s.FreeBytes)-1)/math.MaxUint32 + 1
}

func writeMprofRecords(w *bufio.Writer, s stackcollect.Stats, trace []byte) {
	records := mprofRecords(s)
	for i := range records {
		record := w.AvailableBuffer()
		for _, counter := range [...]int64{s.Allocs, s.AllocBytes, s.Frees, s.FreeBytes} {
			share := counter / records
			if i < counter%records {
				share++
			}
			record = binary.BigEndian.AppendUint32(record, uint32(share))
		}
		_, _ = w.Write(append(record, trace...))
	}
}

// mprofIDs gives each frame its address as its id. One that has no address, or
// shares it as inlined calls do, gets a small number that is free.
func mprofIDs(frames []stackcollect.Frame) []uint64 {
	ids := make([]uint64, len(frames))
	taken := map[uint64]bool{0: true}
	for n, f := range frames {
		if !taken[f.PC] {
			ids[n], taken[f.PC] = f.PC, true
		}
	}
	var spare uint64
	for n := range ids {
		if ids[n] == 0 {
			for spare++; taken[spare]; {
				spare++
			}
			ids[n] = spare
		}
	}
	return ids
}
