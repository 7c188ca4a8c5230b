package holders_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/allocprof/allocprof/sampler"
	"github.com/allocprof/allocprof/sampler/holders"
	"github.com/allocprof/allocprof/stackcollect"
)

type entry struct{ text []byte }

var journal []*entry

//go:noinline
func write(n int) {
	for range n {
		journal = append(journal, &entry{make([]byte, 64<<10)})
	}
}

func find(t *testing.T, s *sampler.Session) *stackcollect.Profile {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs an ELF binary")
	}
	p, err := holders.Find(s)
	check(t, err)
	return p
}

// This binary has no DWARF on the plain build, so only the end of the path is known.
func checkJournalLeads(t *testing.T, p *stackcollect.Profile, entries int64) {
	t.Helper()
	top := p.Group(stackcollect.ByHolder)[0]
	if want := (stackcollect.Usage{Objects: entries, Bytes: entries << 16}); !strings.HasSuffix(top.Name, "[i].text") || top.OnlyHere != want || top.Flat.LiveBytes() != want.Bytes {
		t.Errorf("want the journal's texts first, with %+v:\n%s", want, table(p))
	}
}

func TestDiffSaysWhatHoldsMore(t *testing.T) {
	t.Cleanup(func() { journal = nil })
	write(100)
	before := find(t, nil)
	checkJournalLeads(t, before, 100)
	write(70)
	checkJournalLeads(t, find(t, nil).Diff(before), 70)
}

func TestGoTestKeepsNamesUnderAllochook(t *testing.T) {
	t.Cleanup(func() { journal = nil })
	write(100)
	want := "holders_test.journal[i].text"
	name := find(t, nil).Group(stackcollect.ByHolder)[0].Name
	if name != want && (sampler.Hooked() || !strings.Contains(name, "used by holders_test.write at find_test.go:")) {
		t.Errorf("the journal is called %s", name)
	}
}

func TestTwoRequestsAtOnce(t *testing.T) {
	t.Cleanup(func() { journal = nil })
	find(t, nil)
	write(100)
	var profiles [2]*stackcollect.Profile
	var errs [2]error
	var both sync.WaitGroup
	for i := range profiles {
		both.Go(func() { profiles[i], errs[i] = holders.Find(nil) })
	}
	both.Wait()
	check(t, errors.Join(errs[:]...))
	for _, p := range profiles {
		checkJournalLeads(t, p, 100)
	}
}

func TestMisuseIsAnError(t *testing.T) {
	s, err := sampler.Start()
	check(t, err)
	s.Close()
	if p, err := holders.Find(s); p != nil || !errors.Is(err, sampler.ErrStopped) {
		t.Errorf("a closed session gives %v", err)
	}
	if _, err := holders.Find(new(sampler.Session)); err == nil {
		t.Error("a Session that was never started gives no error")
	}
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	if _, err := holders.Find(nil); err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("with no directory for temporary files: %v", err)
	}
}

func TestNoFileIsLeft(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	find(t, nil)
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
}
