package plain

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func TestRatePastTheRuntimesLimit(t *testing.T) {
	goroot, err := gocommand.GoRoot()
	if err != nil {
		t.Fatal(err)
	}
	if source, err := os.ReadFile(filepath.Join(goroot, "src", "runtime", "malloc.go")); !strings.Contains(string(source), "mean = 0x7000000\n") {
		t.Errorf("the runtime no longer stops at coarsestRate: %v", err)
	}
	b := index.NewBuilder(0)
	w, err := Open(engine.Config{Rate: engine.MaxRate, Depth: 1}, b)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if err := w.Read(); err != nil || b.Index().Rate != 0x7000000 {
		t.Errorf("scaled by rate %d: %v", b.Index().Rate, err)
	}
}
