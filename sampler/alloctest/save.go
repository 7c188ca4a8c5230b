package alloctest

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/stackcollect"
)

// saveProfile writes p where it outlives the test, and says how to open it.
func saveProfile(t testing.TB, p *stackcollect.Profile, first stackcollect.Value) string {
	dir := os.TempDir()
	// Without the flag, the test's directory of artifacts is removed at its end.
	if keep := flag.Lookup("test.artifacts"); keep != nil && keep.Value.String() == "true" {
		dir = t.ArtifactDir()
	}
	file, err := os.CreateTemp(dir, "alloctest-"+fileName(t.Name())+"-*.pb.gz")
	if err == nil {
		if err = errors.Join(dump.Pprof(file, dump.ByValue(first)).Dump(p), file.Close()); err != nil {
			_ = os.Remove(file.Name())
		}
	}
	if err != nil {
		return fmt.Sprintf("The profile could not be saved: %v", err)
	}
	return "To see whole stacks: go tool pprof -http=localhost: " + shellWord(file.Name())
}

func isPlain(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-' || r == '.'
}

func fileName(testName string) string {
	const longest = 80
	name := strings.Map(func(r rune) rune {
		if isPlain(r) {
			return r
		}
		return '_'
	}, testName)
	return name[:min(len(name), longest)]
}

func shellWord(path string) string {
	switch {
	case !strings.ContainsFunc(path, func(r rune) bool { return !isPlain(r) && r != os.PathSeparator && r != ':' }):
		return path
	case runtime.GOOS == "windows":
		return `"` + path + `"`
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
