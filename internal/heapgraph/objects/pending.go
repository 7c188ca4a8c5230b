package objects

import "github.com/allocprof/allocprof/internal/heapgraph/graphfile"

// pendingEdges packs a slot into the 8 bytes of its Edge until the target's object is known,
// so that loading needs no second array. Edge.To has the lower 32 bits of the target's
// address. Edge.detail has the upper half, in one of three forms:
//
//   - with no flag, the half itself, for a slot with no type, length or capacity;
//   - with isShortSlice, the half less lowestHalf (6 bits), the length and the capacity (12 each);
//   - with hasDetail, an index in details, whose Offset is the half.
type pendingEdges struct {
	memory     *memory
	details    []Detail
	recent     recentDetails
	lowestHalf uint64 // a little below that of the first slice, and so of the heap
	hasLowest  bool
}

const (
	pendingLengthBits = 12
	pendingLengths    = 1 << pendingLengthBits
	nearHalves        = isShortSlice >> (2 * pendingLengthBits)
)

func (p *pendingEdges) edgeOf(s *graphfile.GraphSlot) Edge {
	if isPlain(s) {
		return plainEdge(s)
	}
	return Edge{ID(s.Target), p.detailOf(s)}
}

// isPlain reports whether a slot has the first form. The quotient is 0 if the half leaves the flags clear.
func isPlain(s *graphfile.GraphSlot) bool {
	return s.Type|s.Length|s.Capacity|(s.Target>>32)/isShortSlice == 0
}

func plainEdge(s *graphfile.GraphSlot) Edge { return Edge{ID(s.Target), uint32(s.Target >> 32)} }

func (p *pendingEdges) detailOf(s *graphfile.GraphSlot) uint32 {
	half := s.Target >> 32
	if !p.hasLowest && s.Length != 0 {
		p.lowestHalf, p.hasLowest = half-nearHalves/2, true
	}
	if distance := half - p.lowestHalf; p.hasLowest && s.Type == 0 && distance < nearHalves && s.Length|s.Capacity < pendingLengths {
		return isShortSlice | uint32((distance*pendingLengths+s.Length)*pendingLengths+s.Capacity)
	}
	d := Detail{half, s.Type, s.Length, s.Capacity}
	known := p.recent.placeFor(&d)
	if known.Detail != d {
		*known = knownDetail{d, uint32(len(p.details))}
		add(p.memory, &p.details, d)
	}
	return known.index | hasDetail
}

func (p *pendingEdges) targetOf(e Edge) uint64 {
	half := uint64(e.detail)
	switch {
	case e.detail >= hasDetail:
		half = p.details[e.detail-hasDetail].Offset
	case e.detail >= isShortSlice:
		half = p.lowestHalf + half>>(2*pendingLengthBits)%nearHalves
	}
	return half<<32 | uint64(e.To)
}

// restOf returns the type, length and capacity of a pending edge.
func (p *pendingEdges) restOf(e Edge) (d Detail) {
	switch {
	case e.detail >= hasDetail:
		d = p.details[e.detail-hasDetail]
		d.Offset = 0
	case e.detail >= isShortSlice:
		d.Length, d.Capacity = uint64(e.detail>>pendingLengthBits%pendingLengths), uint64(e.detail%pendingLengths)
	}
	return d
}

// recentDetails is a direct-mapped cache of the details that are stored. A miss stores one
// twice, which costs less than a map would.
type recentDetails [1 << 11]knownDetail

type knownDetail struct {
	Detail
	index uint32
}

func (r *recentDetails) placeFor(d *Detail) *knownDetail {
	const odd = 0x9e3779b97f4a7c15
	return &r[(((d.Offset*odd+d.Type)*odd+d.Length)*odd+d.Capacity)*odd>>53]
}
