package index

import "slices"

// describeOrigins gives each of the chosen groups the Type and the Origin of the
// most of its flat value. Origin is the nearest line of the main module, and is
// set only where the group's own code is not the main module's.
func (g *grouper) describeOrigins(top []Group, v Value) {
	type key struct {
		place int32
		line  Frame
		name  string
	}
	x, amounts, typeValues := g.x, map[key]int64{}, make([]int64, len(top))
	mine := make([]bool, len(x.Frames))
	for i := range x.Frames {
		mine[i] = x.Frames[i].File != "" && x.Program.IsMine(&x.Frames[i])
	}
	for _, e := range x.Entries() {
		place := int32(-1)
		g.visit(e, func(group *candidate, isFlat bool) {
			if isFlat {
				place = group.placeUp - 1
			}
		})
		value := Magnitude(x.Value(e, v))
		if place < 0 || value == 0 {
			continue
		}
		h, ofType := &top[place].Holding, key{place: place, name: e.Type}
		if amounts[ofType] += value; amounts[ofType] > typeValues[place] {
			h.Type, typeValues[place] = e.Type, amounts[ofType]
		}
		if depth := slices.IndexFunc(e.Stack, func(frame uint32) bool { return mine[frame] }); depth > 0 {
			ofLine := key{place: place, line: x.Frames[e.Stack[depth]].SourceLine()}
			if amounts[ofLine] += value; amounts[ofLine] > h.OriginValue {
				h.Origin, h.OriginValue = e.Stack[depth], amounts[ofLine]
			}
		}
	}
	for i := range top {
		top[i].TypeValue = typeValues[i]
	}
}
