package dump

import (
	"encoding/binary"
	"slices"

	"github.com/allocprof/allocprof/internal/frametable"
	"github.com/allocprof/allocprof/stackcollect"
)

// pprofLocations numbers locations 1, 2, 3, as Parca requires. A location is a
// chain of frames: any inlined calls, and then the function that holds them.
type pprofLocations struct {
	frames frametable.Table
	chains [][]int32      // the numbers of their frames; by id, less 1
	ids    map[string]int // by chain
	lastID []int32        // by a chain's first frame, which nearly always decides it

	numbers []int32 // reused
	key     []byte  // reused
}

// number returns the numbers of a stack's frames, valid until the next call.
func (l *pprofLocations) number(stack []stackcollect.Frame) []int32 {
	l.numbers = l.numbers[:0]
	for i := range stack {
		l.numbers = append(l.numbers, int32(l.frames.Number(&stack[i])))
	}
	return l.numbers
}

// appendIDs appends the locations of a numbered stack, leaf first.
func (l *pprofLocations) appendIDs(packed message, stack []int32) message {
	frames := l.frames.Frames
	l.lastID = append(l.lastID, make([]int32, len(frames)-len(l.lastID))...)
	start := 0
	for i, n := range stack {
		// pprof has no line for a frame without a name, so it stands alone.
		if f := &frames[n]; f.Inlined && i+1 < len(stack) && f.Function != "" && frames[stack[i+1]].Function != "" {
			continue
		}
		chain := stack[start : i+1]
		id := l.lastID[chain[0]]
		if id == 0 || frames[chain[0]].Inlined && !slices.Equal(l.chains[id-1], chain) {
			id = int32(l.lookUp(chain))
			l.lastID[chain[0]] = id
		}
		packed, start = binary.AppendUvarint(packed, uint64(id)), i+1
	}
	return packed
}

func (l *pprofLocations) lookUp(chain []int32) int {
	l.key = l.key[:0]
	for _, n := range chain {
		l.key = binary.AppendUvarint(l.key, uint64(n))
	}
	id := l.ids[string(l.key)]
	if id == 0 {
		if l.ids == nil {
			l.ids = map[string]int{}
		}
		l.chains = append(l.chains, slices.Clone(chain))
		id = len(l.chains)
		l.ids[string(l.key)] = id
	}
	return id
}

// addLocations writes the locations that samples named, with their functions and
// mappings.
func (w *pprofWriter) addLocations(known []stackcollect.Mapping) {
	frames, mappings := w.locations.frames.Frames, slices.Clip(known)
	lacksNames := make([]bool, len(known)+1)
	functions := map[[2]string]uint64{}
	var location, line message
	for i, chain := range w.locations.chains {
		pc := frames[chain[0]].PC
		mapping := slices.IndexFunc(known, func(m stackcollect.Mapping) bool { return m.Start <= pc && pc < m.Limit })
		if mapping < 0 { // all such addresses share one last, empty mapping
			mapping = len(known)
			if len(mappings) == mapping {
				mappings = append(mappings, stackcollect.Mapping{})
			}
		}
		location = location[:0].number(locationID, uint64(i+1)).number(locationMapping, uint64(mapping+1)).number(locationAddress, pc)
		for _, n := range chain {
			f := frames[n]
			if f.Function == "" {
				lacksNames[mapping] = true
				continue
			}
			line = line[:0].number(lineFunction, w.function(functions, f)).number(lineNumber, uint64(f.Line))
			location = location.nested(locationLine, line)
		}
		w.out = w.out.nested(profileLocation, location)
	}
	for i, m := range mappings {
		mapping := message{}.number(mappingID, uint64(i+1)).
			number(mappingStart, m.Start).number(mappingLimit, m.Limit).number(mappingOffset, m.Offset).
			number(mappingFile, w.text(m.File)).number(mappingBuildID, w.text(m.BuildID))
		if !lacksNames[i] { // or pprof looks for them in the binary
			mapping = mapping.number(mappingHasFunctions, 1)
		}
		w.out = w.out.nested(profileMapping, mapping)
	}
}

// function returns the id of f's function, and writes it if it is new.
func (w *pprofWriter) function(ids map[[2]string]uint64, f stackcollect.Frame) uint64 {
	key := [2]string{f.Function, f.File}
	id := ids[key]
	if id == 0 {
		id = uint64(len(ids) + 1)
		ids[key] = id
		name := w.text(f.Function)
		w.part = w.part[:0].number(functionID, id).number(functionName, name).number(functionSystemName, name).number(functionFile, w.text(f.File))
		w.out = w.out.nested(profileFunction, w.part)
	}
	return id
}
