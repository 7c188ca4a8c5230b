package explain

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/index"
)

// place is a line of source, which is the same in every profile of a build.
type place struct {
	file string
	line int
}

// call is a frame without its address. An inquiry has one copy of each, so calls
// of different profiles compare by pointer.
type call struct {
	function string
	place
	isMine, isStandard, isRuntime bool
}

// profile is an index whose frames are calls.
type profile struct {
	*index.Index
	calls []*call
}

// profileOf returns nil for nil.
func (in *inquiry) profileOf(x *index.Index, program *index.Program) *profile {
	if x == nil {
		return nil
	}
	p := &profile{x, make([]*call, len(x.Frames))}
	for i := range x.Frames {
		f := &x.Frames[i]
		c := call{f.Name(), place{f.File, f.Line}, program.IsMine(f), index.IsStandard(f.Function), strings.HasPrefix(f.Function, "runtime.")}
		if in.calls[c] == nil {
			in.calls[c] = &c
		}
		p.calls[i] = in.calls[c]
	}
	return p
}

// calls returns a stack without the standard library, unless that is all of it.
func (s share) calls() []*call { return s.appendCalls(nil) }

// appendCalls takes an empty slice.
func (s share) appendCalls(calls []*call) []*call {
	for _, isLeftOut := range []func(*call) bool{
		func(c *call) bool { return c.isStandard }, func(c *call) bool { return c.isRuntime }, func(*call) bool { return false },
	} {
		for _, frame := range s.Stack {
			if c := s.x.calls[frame]; frame != index.CutFrame && !isLeftOut(c) {
				calls = append(calls, c)
			}
		}
		if len(calls) > 0 {
			break
		}
	}
	return calls
}

// site is the innermost call outside the standard library, and the nearest of
// its callers that is the program's own. A helper such as readBody is in many.
// For C, it is the two calls between which Go entered it.
type site struct {
	origin, caller *call
	typeName       string // only where there is no stack
	offHeap        bool
}

func (s share) site() site {
	calls := s.appendCalls(make([]*call, 0, 128)) // on the stack, since every entry is asked
	if len(calls) == 0 {
		return site{typeName: s.Type, offHeap: s.OffHeap}
	}
	// All the blocks of a C library may come from one function of its own.
	if i := slices.IndexFunc(calls, (*call).isGo); s.OffHeap && i > 0 {
		return site{origin: calls[i], caller: calls[i-1], offHeap: true}
	}
	at := site{origin: calls[0], offHeap: s.OffHeap}
	if i := slices.IndexFunc(calls[1:], isMine); i >= 0 {
		at.caller = calls[1+i]
	}
	return at
}

func isMine(c *call) bool { return c.isMine }

// madeAt names the one or two sites that have the most of some entries.
func madeAt(label string, shares []share) (details []Detail) {
	var sites tally[site]
	largest := map[site]share{}
	for _, s := range shares {
		if at := s.site(); at.origin != nil {
			if sites.add(at, s.bytes); s.bytes >= largest[at].bytes {
				largest[at] = s
			}
		}
	}
	for _, at := range sites.leading(2) {
		d := Detail{label, chain(largest[at].calls()), at.origin.view()}
		if sites.of(at) < sites.total/4*3 {
			d.Text += ": " + percent(sites.of(at), sites.total)
		}
		details = append(details, d)
	}
	return details
}

// chain returns the calls that matter of a stack: the first two, and the first of
// the program's own, or else the last. So are the two between which Go calls C.
func chain(calls []*call) string {
	calls = slices.Compact(slices.Clone(calls)) // recursion
	last := slices.IndexFunc(calls, isMine)
	if last < 0 {
		last = len(calls) - 1
	}
	var names []string
	for i, c := range calls {
		switch {
		case i < 2 || i == last || i < last && (!c.isGo() && calls[i+1].isGo() || c.isGo() && !calls[i-1].isGo()):
			names = append(names, c.String())
		case i < last && names[len(names)-1] != "…":
			names = append(names, "…")
		}
	}
	return strings.Join(names, " ← ")
}

func (c *call) isGo() bool { return strings.HasSuffix(c.file, ".go") }

func (c *call) view() View { return View{Function: display.Safe(c.function)} }

func (c *call) String() string {
	name := c.function
	if c.isGo() {
		name = display.ShortName(name)
	}
	if name = shorten(name, 60); c.line == 0 {
		return name
	}
	return fmt.Sprintf("%s %s:%d", name, path.Base(c.file), c.line)
}
