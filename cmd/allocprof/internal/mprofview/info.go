package mprofview

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/format/mprof"
)

// WriteInfo prints the names by id, and then the records as the file has them,
// by bytes in use, with their stacks root first.
func WriteInfo(to io.Writer, f *mprof.File) error {
	w := bufio.NewWriter(to)
	fmt.Fprintln(w, "----------FuncName:------------")
	for _, id := range slices.Sorted(maps.Keys(f.Names)) {
		fmt.Fprintln(w, display.Safe(f.Name(id)))
	}
	fmt.Fprintln(w, strings.Repeat("-", 68))
	fmt.Fprintln(w, "AllocBytes:\tFreeBytes:\tAllocObjs:\tFreeObjs:\tBacktrace:")
	records := slices.Clone(f.Records)
	slices.SortStableFunc(records, func(a, b mprof.Record) int { return cmp.Compare(b.LiveBytes(), a.LiveBytes()) })
	for _, r := range records {
		var stack []string
		for _, id := range slices.Backward(r.IDs) {
			stack = append(stack, fmt.Sprintf("%#x", id))
		}
		fmt.Fprintf(w, "%-10d\t%-9d\t%-9d\t%-8d\t%s\n", r.AllocBytes, r.FreeBytes, r.Allocs, r.Frees, strings.Join(stack, " -> "))
	}
	return w.Flush()
}
