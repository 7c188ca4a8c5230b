package dump

import (
	"slices"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/internal/frametable"
	"github.com/allocprof/allocprof/stackcollect"
)

// pprofLocations fills a profile's mappings, functions and locations, with ids
// that run 1, 2, 3 as Parca requires.
type pprofLocations struct {
	out       *profile.Profile
	frames    frametable.Table
	byLeaf    [][]inlineChain // by the number of the chain's first frame
	functions map[[2]string]*profile.Function
	unmapped  *profile.Mapping
	spare     []*profile.Location // cut up for samples, to allocate less often
}

// inlineChain is one location: inlined calls and the function that holds them.
type inlineChain struct {
	callers  []stackcollect.Frame // all frames but the first
	location *profile.Location
}

func newPprofLocations(out *profile.Profile, mappings []stackcollect.Mapping) *pprofLocations {
	l := &pprofLocations{out: out, functions: map[[2]string]*profile.Function{}}
	for _, m := range mappings {
		l.addMapping(m)
	}
	return l
}

func (l *pprofLocations) addMapping(m stackcollect.Mapping) *profile.Mapping {
	mapping := &profile.Mapping{
		ID:    uint64(len(l.out.Mapping) + 1),
		Start: m.Start, Limit: m.Limit, Offset: m.Offset,
		File: protoText(m.File), BuildID: protoText(m.BuildID),
		HasFunctions: true, // until a frame without a name turns up
	}
	l.out.Mapping = append(l.out.Mapping, mapping)
	return mapping
}

// of returns the locations of a stack, leaf first.
func (l *pprofLocations) of(stack []stackcollect.Frame) []*profile.Location {
	if len(l.spare) < len(stack) {
		l.spare = make([]*profile.Location, max(len(stack), 4096))
	}
	locations := l.spare[:0]
	for start, i := 0, 0; i < len(stack); i++ {
		// pprof has no line for a frame without a name, so it stands alone.
		if !stack[i].Inlined || i+1 == len(stack) || stack[i].Function == "" || stack[i+1].Function == "" {
			locations = append(locations, l.location(stack[start:i+1]))
			start = i + 1
		}
	}
	l.spare = l.spare[len(locations):]
	return slices.Clip(locations)
}

func (l *pprofLocations) location(frames []stackcollect.Frame) *profile.Location {
	leaf := l.frames.Number(&frames[0])
	if leaf == len(l.byLeaf) {
		l.byLeaf = append(l.byLeaf, nil)
	}
	for _, chain := range l.byLeaf[leaf] {
		if slices.Equal(chain.callers, frames[1:]) {
			return chain.location
		}
	}
	mapping := l.mapping(frames[0].PC)
	location := &profile.Location{ID: uint64(len(l.out.Location) + 1), Address: frames[0].PC, Mapping: mapping}
	for _, f := range frames {
		if f.Function == "" {
			mapping.HasFunctions = false // so that pprof looks in the binary
			continue
		}
		location.Line = append(location.Line, profile.Line{Function: l.function(f), Line: int64(f.Line)})
	}
	l.out.Location = append(l.out.Location, location)
	l.byLeaf[leaf] = append(l.byLeaf[leaf], inlineChain{frames[1:], location})
	return location
}

func (l *pprofLocations) mapping(pc uint64) *profile.Mapping {
	for _, m := range l.out.Mapping {
		if m.Start <= pc && pc < m.Limit {
			return m
		}
	}
	if l.unmapped == nil {
		l.unmapped = l.addMapping(stackcollect.Mapping{})
	}
	return l.unmapped
}

func (l *pprofLocations) function(f stackcollect.Frame) *profile.Function {
	key := [2]string{f.Function, f.File}
	function := l.functions[key]
	if function == nil {
		name := protoText(f.Function)
		function = &profile.Function{ID: uint64(len(l.out.Function) + 1), Name: name, SystemName: name, Filename: protoText(f.File)}
		l.functions[key] = function
		l.out.Function = append(l.out.Function, function)
	}
	return function
}
