package recorded

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/heapgraph"
	"github.com/allocprof/allocprof/internal/names/procmaps"
)

// Own returns the path of the recording that this process is writing, or "". The
// variable is not enough: the process may have changed its directory since, or
// have inherited the variable and lost the file to its parent.
func Own() string {
	pattern := os.Getenv("ALLOCPROF_RECORD")
	if pattern == "" {
		return ""
	}
	name := filepath.Base(strings.ReplaceAll(pattern, "%p", strconv.Itoa(os.Getpid())))
	// The runtime keeps the file mapped.
	maps, _ := os.ReadFile("/proc/self/maps")
	regions, _ := procmaps.Parse(string(maps))
	for _, r := range regions {
		if r.Writable && !r.Deleted && filepath.Base(r.Path) == name {
			return r.Path
		}
	}
	return ""
}

// OwnHolders is [Holders] for the path that [Own] returned.
func OwnHolders(ctx context.Context, path string) (result *heapgraph.Result, err error) {
	// No report is worth the program that it describes.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the analysis failed, which is a bug in allocprof: %v", cause)
		}
	}()
	result, _, err = Holders(ctx, path, "")
	return result, err
}
