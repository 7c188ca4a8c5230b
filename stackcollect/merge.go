package stackcollect

import (
	"encoding/binary"
	"slices"
	"time"
)

// Merge adds profiles up, skipping nil ones. Entries match by function, file
// and line rather than by address, so the profiles may come from different
// runs and builds. Peaks at different moments do not add up, so a merge of
// several profiles has no peak and no lifetimes.
func Merge(profiles ...*Profile) *Profile {
	var c combiner
	for _, p := range profiles {
		c.add(p, 1)
	}
	return c.finish()
}

// Diff returns p minus base: what grew is positive, what shrank is negative,
// and what did not change is left out. Entries match as in [Merge].
func (p *Profile) Diff(base *Profile) *Profile {
	var c combiner
	c.add(p, 1)
	c.add(base, -1)
	diff := c.finish()
	diff.IsDiff = true
	diff.Entries = slices.DeleteFunc(diff.Entries, func(e Entry) bool { return e.Stats == Stats{} })
	return diff
}

// combiner adds and subtracts whole profiles.
type combiner struct {
	result Profile
	inputs int
	index  map[string]int
	frames frameNumbers
	key    []byte
}

func (c *combiner) add(p *Profile, sign int64) {
	if p == nil {
		return
	}
	if c.inputs++; c.inputs == 1 {
		c.index = make(map[string]int, len(p.Entries))
		c.result = Profile{Engine: p.Engine, Rate: p.Rate, HasPeak: p.HasPeak, Peak: p.Peak, PeakTime: p.PeakTime}
	}
	c.addFacts(p, sign)
	for i := range p.Entries {
		e := &p.Entries[i]
		c.key = append(c.frames.appendStack(c.key[:0], e.Stack), 0, e.flags())
		c.key = appendText(appendText(appendText(c.key, e.Type), e.Tag), labelKey(e.Labels))
		at, known := c.index[string(c.key)]
		if !known {
			at = len(c.result.Entries)
			c.index[string(c.key)] = at
			c.result.Entries = append(c.result.Entries, *e)
			c.result.Entries[at].setSum(Sum{})
		}
		sum, more := c.result.Entries[at].Sum(), e.Sum()
		sum.add(&more, sign)
		c.result.Entries[at].setSum(sum)
	}
}

func (c *combiner) addFacts(p *Profile, sign int64) {
	r := &c.result
	r.Total.add(p.Total, sign)
	r.Omitted += p.Omitted
	r.UnplacedObjects += sign * p.UnplacedObjects
	r.LiveIsNet = r.LiveIsNet || p.LiveIsNet
	r.AsOfLastGC = r.AsOfLastGC || p.AsOfLastGC
	r.IsDiff = r.IsDiff || p.IsDiff
	if r.Engine != p.Engine {
		r.Engine = "mixed"
	}
	if r.Rate != p.Rate {
		r.Rate = 0
	}
	r.Mappings = appendMissing(r.Mappings, p.Mappings)
	r.Notes = appendMissing(r.Notes, p.Notes)
	switch {
	case p.Start.IsZero():
		r.Duration = max(r.Duration, p.Duration)
	case r.Start.IsZero():
		r.Start, r.Duration = p.Start, p.Duration
	default:
		ends := []time.Time{r.Start.Add(r.Duration), p.Start.Add(p.Duration)}
		if p.Start.Before(r.Start) {
			r.Start = p.Start
		}
		r.Duration = slices.MaxFunc(ends, time.Time.Compare).Sub(r.Start)
	}
}

func (c *combiner) finish() *Profile {
	r := c.result
	if c.inputs > 1 {
		r.HasPeak, r.Peak, r.PeakTime = false, Usage{}, time.Time{}
		for i := range r.Entries {
			r.Entries[i].Peak, r.Entries[i].Lifetimes = Usage{}, Lifetimes{}
		}
	}
	r.Sort()
	return &r
}

func appendMissing[T comparable](list, more []T) []T {
	present := make(map[T]bool, len(list))
	for _, item := range list {
		present[item] = true
	}
	for _, item := range more {
		if !present[item] {
			present[item] = true
			list = append(list, item)
		}
	}
	return list
}

// frameNumbers numbers frames from 1 by their place in the source, or by their
// address where they have no name.
type frameNumbers map[Frame]uint64

func (numbers *frameNumbers) appendStack(key []byte, stack []Frame) []byte {
	if *numbers == nil {
		*numbers = frameNumbers{}
	}
	for _, f := range stack {
		place := Frame{Function: f.Function, File: f.File, Line: f.Line}
		if f.Function == "" {
			place.PC = f.PC
		}
		n := (*numbers)[place]
		if n == 0 {
			n = uint64(len(*numbers) + 1)
			(*numbers)[place] = n
		}
		key = binary.AppendUvarint(key, n)
	}
	return key
}

func appendText(key []byte, text string) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}
