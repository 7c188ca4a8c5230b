//go:build linux

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

const clients = 16

// client makes some requests, and returns how many were answered.
type client func() (requests int64)

// serverKind is one of the corpus's servers. It uses three ports, from the one given on.
type serverKind struct {
	name    string
	connect func(port int) []client
}

type server struct {
	command   *exec.Cmd
	recording string
	clients   []client
	spent     int64 // nanoseconds of CPU, at the end of its last turn
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// build takes "go" or the path of allochook, and returns the binary's path.
func (k serverKind) build(dir, tool string) string {
	root, err := gocommand.Root()
	must(err)
	home, err := os.MkdirTemp(dir, k.name)
	must(err)
	build := exec.Command(tool, "build", "-o", filepath.Join(home, k.name), "./"+k.name+"/server")
	build.Dir, build.Env = filepath.Join(root, "bench/corpus/testdata"), append(os.Environ(), "GOWORK=off")
	_, err = gocommand.Output(build)
	must(err)
	return filepath.Join(home, k.name)
}

// start runs either build, since a plain one ignores ALLOCPROF_RECORD.
func (k serverKind) start(binary string, port int) *server {
	home, err := os.MkdirTemp(filepath.Dir(binary), "run")
	must(err)
	s := &server{command: exec.Command(binary, "-port", strconv.Itoa(port)), recording: filepath.Join(home, "rec")}
	s.command.Dir, s.command.Env = home, append(os.Environ(), "ALLOCPROF_RECORD="+s.recording, "HOME="+home)
	s.command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(s.command.Start())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		probe, err := net.Dial("tcp", loopback(port))
		if err == nil {
			must(probe.Close())
			break
		}
		if time.Now().After(deadline) {
			must(err)
		}
	}
	s.clients = k.connect(port)
	return s
}

func (s *server) stop() {
	must(s.command.Process.Kill())
	_ = s.command.Wait() // it says "killed"
}

// cpuPerRequest returns nanoseconds. It counts all the server's CPU since its last turn,
// so a GC that outlasts a turn, and the recording's own thread, are in.
func (s *server) cpuPerRequest(length time.Duration) float64 {
	var requests atomic.Int64
	var running sync.WaitGroup
	end := time.Now().Add(length)
	for _, request := range s.clients {
		running.Go(func() {
			for time.Now().Before(end) {
				requests.Add(request())
			}
		})
	}
	running.Wait()
	before := s.spent
	s.spent = s.cpu()
	return float64(s.spent-before) / float64(requests.Load())
}

func (s *server) cpu() (nanoseconds int64) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", s.command.Process.Pid))
	must(err)
	for _, path := range threads {
		var onCPU int64
		text, err := os.ReadFile(path)
		must(err)
		_, err = fmt.Sscan(string(text), &onCPU)
		must(err)
		nanoseconds += onCPU
	}
	return nanoseconds
}
