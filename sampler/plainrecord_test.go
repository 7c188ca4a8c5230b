package sampler_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/sampler"
)

func TestPlainBuildSaysThatItCannotRecord(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux records")
	}
	file := filepath.Join(t.TempDir(), "test.rec")
	words := append(strings.Fields(os.Getenv("ALLOCPROF_TEST_EMULATOR")), os.Args[0], "-test.run=^$")
	child := exec.Command(words[0], words[1:]...)
	child.Env = append(os.Environ(), "ALLOCPROF_RECORD="+file)
	out, err := child.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	_, err = os.Stat(file)
	expect(t, "a recording", err == nil, sampler.Hooked())
	expect(t, "warnings", strings.Count(string(out), "allocprof: not recording: ALLOCPROF_RECORD needs a program built by allochook\n"), byEngine(1, 0))
}
