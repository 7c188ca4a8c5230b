package index

// MatchLines returns what the source line of each frame of base is called in x.
// It is the matching of [Diff], for a caller that needs both sides' figures.
func MatchLines(x, base *Index) []Frame {
	var renamed map[Frame]Frame
	if !sameBuild(x, base) {
		if x.isWholeBenchmarks() && base.isWholeBenchmarks() {
			x, base = x.sharedWith(base).withCommonOperations(), base.sharedWith(x).withCommonOperations()
		}
		// Each takes as long as all the rest.
		from := make(chan *outline)
		go func() { from <- outlineOf(1, base) }()
		to := outlineOf(1, x)
		renamed = matchBuilds(<-from, to)
	}
	lines := make([]Frame, len(base.Frames))
	for i := range lines {
		lines[i] = base.Frames[i].SourceLine()
		if line, found := renamed[lines[i]]; found {
			lines[i] = line.SourceLine()
		}
	}
	return lines
}

// sharedWith keeps the benchmarks that other has too. Lines are known by their
// figures, which any other benchmark would throw off.
func (x *Index) sharedWith(other *Index) *Index {
	operations, shared := other.Operations(), *x
	shared.order = []uint32{}
	for i, e := range x.Entries() {
		if operations[e.BenchmarkID()] > 0 {
			shared.order = append(shared.order, uint32(x.Position(i)))
		}
	}
	return &shared
}
