package alloctest_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/allocprof/allocprof/sampler/alloctest"
)

const failVariable = "ALLOCTEST_FAIL_FOR_REAL"

var leaked list

// rerunQuietly runs the test in a child process, without -v.
func rerunQuietly(t *testing.T) {
	output, err := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=2m").CombinedOutput()
	if err != nil || !bytes.HasPrefix(output, []byte("PASS\n")) {
		t.Errorf("without -v: %v\n%s", err, output)
	}
}

// The other tests catch failures before package testing sees them.
func TestRealFailures(t *testing.T) {
	if os.Getenv(failVariable) != "" {
		t.Run("NoLeak", func(t *testing.T) { alloctest.NoLeak(t, leaked.grow, quick, alloctest.Runs(1)) })
		t.Run("MaxAllocs", func(t *testing.T) { alloctest.MaxAllocs(t, 0, leaked.grow) })
		t.Run("MaxLive", func(t *testing.T) {
			alloctest.MaxLive(t, 0, quick)
			leaked.grow()
		})
		return
	}
	dir := t.TempDir()
	child := exec.Command(os.Args[0], "-test.run=^TestRealFailures$", "-test.timeout=2m", "-test.artifacts", "-test.outputdir="+dir)
	child.Env = append(os.Environ(), failVariable+"=1")
	output, err := child.CombinedOutput()
	if err == nil {
		t.Errorf("the tests passed:\n%s", output)
	}
	for _, headline := range []string{"memory leak", "over budget", "still reachable"} {
		if !regexp.MustCompile(`\sprocess_test.go:\d+: ` + headline).Match(output) {
			t.Errorf("no %q at the test's own line:\n%s", headline, output)
		}
	}
	saved := 0
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
		if filepath.Ext(path) == ".gz" {
			saved++
		}
		return nil
	})
	if saved != 3 {
		t.Errorf("%d profiles are among the artifacts, want 3:\n%s", saved, output)
	}
}
