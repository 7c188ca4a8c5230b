package alloctest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/heapgraph/self"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/session"
)

const (
	shownHolders = 2
	// A second holder is shown if it is on another branch, and has this part of
	// what the first has.
	lesserHolder = 10
)

// findsHolders is turned off only by tests.
var findsHolders = true

// addHolders says, for each item in the Go heap, what keeps it reachable. It
// reads the whole heap, so only a check that has failed may call it. window must
// be open, and have recorded the items.
func (f *finding) addHolders(window *session.Session, closeWindows func()) {
	if !findsHolders || !slices.ContainsFunc(f.items, func(it item) bool { return it.stackKey != "" }) {
		return
	}
	var err error
	f.held, err = aside(func() (*index.Index, error) { return self.HoldersThen(window, closeWindows) })
	f.noteIf(err != nil, fmt.Sprint("What holds it is not known: ", err))
}

// stackKey goes by line, since a heap graph has the addresses of the binary, and
// not of the process.
func stackKey(depth int, frameAt func(int) (function string, line int)) string {
	var key []byte
	for i := range depth {
		function, line := frameAt(i)
		key = append(strconv.AppendInt(append(key, function...), int64(line), 10), 0)
	}
	return string(key)
}

func pathsThatHold(x *index.Index, stackKeys []string) (paths []string) {
	wanted := map[index.RowID]bool{}
	for _, e := range x.Entries() {
		key := stackKey(len(e.Stack), func(i int) (string, int) { return x.Frames[e.Stack[i]].Function, x.Frames[e.Stack[i]].Line })
		for row := range x.Rows(e) {
			wanted[row] = key != "" && slices.Contains(stackKeys, key)
		}
	}
	part := x.Derive(func(row index.RowID) bool { return wanted[row] }, func(index.RowID, *index.Sum) {})
	groups, _ := part.Group(index.ByHolder, index.Ranking{Limit: shownHolders})
	for _, g := range groups {
		first := &groups[0]
		isApart := !strings.HasPrefix(g.Name, first.Name) && !strings.HasPrefix(first.Name, g.Name)
		if g.Holder != nil && (paths == nil || isApart && g.Flat.LiveBytes() >= first.Flat.LiveBytes()/lesserHolder) {
			paths = append(paths, display.Safe(fromCheckedFunction(g.Holder).Describe()))
		}
	}
	return paths
}

// holdersOf returns the holders of all the items that print these calls.
func (f *finding) holdersOf(calls []string) []string {
	if f.held == nil {
		return nil
	}
	var keys []string
	for _, it := range f.items {
		if it.stackKey != "" && slices.Equal(it.calls, calls) {
			keys = append(keys, it.stackKey)
		}
	}
	return pathsThatHold(f.held, keys)
}

// fromCheckedFunction starts a path at f, if it goes through the check's own frame.
func fromCheckedFunction(h *index.Holder) *index.Holder {
	steps := h.Steps()
	own := slices.IndexFunc(steps, func(s index.Step) bool { return strings.HasPrefix(s.Text, ": alloctest.findLeak.") })
	if own < 0 {
		return h
	}
	b := index.NewBuilder(0)
	h = b.Holder(nil, index.Step{Text: "f"})
	for _, step := range steps[own+1:] {
		h = b.Holder(h, step)
	}
	return h
}
