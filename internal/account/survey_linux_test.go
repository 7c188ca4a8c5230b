//go:build cgo

package account_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/allocprof/allocprof/internal/account"
	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/format/casefile"
	"github.com/allocprof/allocprof/internal/hooks/recording"
	"github.com/allocprof/allocprof/internal/input"
	"github.com/allocprof/allocprof/internal/model"
	"github.com/allocprof/allocprof/internal/testkit/subject"
)

// startSurveyed returns once the program is ready. It exits when its input is closed.
func startSurveyed(t *testing.T, program, variable string) (*exec.Cmd, io.Closer) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	cmd := exec.Command(program, "surveyed", "wait")
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), variable, "GOMAXPROCS=2"), os.Stderr
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)
	return cmd, stdin
}

// wantSurvey checks what an input says of that program.
func wantSurvey(t *testing.T, name, dir string, isMeasured bool) *explain.Evidence {
	t.Helper()
	reading, err := input.Read(t.Context(), []string{name}, input.Options{}, input.Want{Heap: true, Holders: true, Timeline: true})
	check(t, err)
	e := &reading.Contents[0].Evidence
	h, s := hunt{t, e.Heap, e}, e.Heap.Process.Survey
	ranges := model.File{Path: dir + "/ranges.db", Bytes: 40 * mib, Mappings: 20}
	if s.IsMeasured != isMeasured || s.Collector.GOGC != 250 || s.Collector.ForcedShare != 1 ||
		s.C != model.CUnseen || len(s.Files) != 1 || s.Files[0] != ranges {
		t.Fatalf("the survey is %+v", s)
	}
	h.near("threads", s.Threads.Count, 110, 10)
	what := "perhaps the stacks of 1"
	if isMeasured {
		what = "mostly the stacks of 1"
		if log := (model.File{Path: dir + "/access.log", Bytes: 1 << 30}); s.OpenFile != log || s.Threads.StackBytes < 50*mib {
			t.Errorf("the survey is %+v", s)
		}
	}
	h.wantScreen(e, what, "C.render ← main.renderPage survey.go:")
	h.wantScreen(e, "in mappings of ranges.db")
	return e
}

func testSurveyOfPid(t *testing.T, program string) {
	subject.SkipUnlessReadable(t)
	cmd, _ := startSurveyed(t, program, "BLOCK=1")
	wantSurvey(t, strconv.Itoa(cmd.Process.Pid), cmd.Dir, true)
}

// awaitTick returns once the recording has an account that is later than now.
func awaitTick(t *testing.T, path string) {
	r, err := recording.Open(path, "")
	check(t, err)
	defer r.Close()
	for ready := time.Now(); !r.AccountTime().After(ready); time.Sleep(20 * time.Millisecond) {
		if _, err := r.Read(); err != nil || time.Since(ready) > time.Minute {
			t.Fatalf("there is no later account: %v", err)
		}
	}
}

func testSurveyOfRecording(t *testing.T, program string) {
	cmd, stdin := startSurveyed(t, program, "ALLOCPROF_RECORD=rec")
	awaitTick(t, cmd.Dir+"/rec")
	running := wantSurvey(t, cmd.Dir+"/rec", cmd.Dir, true)
	saved, err := os.Create(cmd.Dir + "/case.json")
	check(t, err)
	check(t, casefile.Write(saved, running))
	check(t, saved.Close())

	check(t, stdin.Close())
	check(t, cmd.Wait())
	wantSurvey(t, cmd.Dir+"/rec", cmd.Dir, false)
	wantSurvey(t, saved.Name(), cmd.Dir, true)
}

func TestSurveySelf(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	file, err := os.Create(filepath.Join(t.TempDir(), "mapped"))
	check(t, err)
	defer file.Close()
	_, err = file.Write(make([]byte, 8*mib))
	check(t, err)
	mapped, err := syscall.Mmap(int(file.Fd()), 0, 8*mib, syscall.PROT_READ, syscall.MAP_SHARED|syscall.MAP_POPULATE)
	check(t, err)
	defer func() { check(t, syscall.Munmap(mapped)) }()

	runtime.GC()
	var p model.Process
	account.SurveySelf(&p, true)
	s := p.Survey
	if !s.IsMeasured || s.Collector.GOGC != -1 || s.Collector.RecentGCs == 0 || s.Collector.ForcedShare == 0 ||
		s.C != model.CSeen || s.Code == 0 || s.Threads.Count == 0 || len(s.Files) == 0 || filepath.Base(s.Files[0].Path) != "mapped" || s.Files[0].Bytes != 8*mib {
		t.Errorf("the survey is %+v", s)
	}
	if usesCgo := runtime.NumCgoCall() > 0; usesCgo && s.Threads.StackBytes == 0 {
		t.Error("the stacks of its threads were not found")
	}
}
