//go:build linux

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// process is a running examples/service.
type process struct {
	cmd               *exec.Cmd
	out               io.Reader
	service, profiler string // URLs
}

func start(ctx context.Context, binary string, args ...string) (*process, error) {
	p := &process{cmd: exec.CommandContext(ctx, binary, append(args, "-port=0", "-debug-port=0")...)}
	p.cmd.Stderr = os.Stderr
	pipe, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(pipe)
	if _, err := fmt.Fscanf(p.out, "service: %s\nprofiler: %s\n", &p.service, &p.profiler); err != nil {
		p.kill()
		return nil, fmt.Errorf("the service did not start: %w", err)
	}
	return p, nil
}

func (p *process) suspend() { _ = p.cmd.Process.Signal(syscall.SIGSTOP) }
func (p *process) resume()  { _ = p.cmd.Process.Signal(syscall.SIGCONT) }

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait()
}

// exportCounts is what the service says of its export as it exits.
type exportCounts struct{ sent, dropped, failures int }

func (p *process) shutDown() (c exportCounts, err error) {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	if _, err := fmt.Fscanf(p.out, "export: %d sent, %d dropped, %d failed", &c.sent, &c.dropped, &c.failures); err != nil {
		return c, fmt.Errorf("the service did not report its export: %w", err)
	}
	return c, p.cmd.Wait()
}

// load is one turn of one process.
type load struct {
	requests, lost int
	perSecond      float64
	resident       int64 // bytes, at its end
}

var (
	wrkRequests = regexp.MustCompile(`(?s)(\d+) requests in.*Requests/sec:\s+([\d.]+)`)
	wrkLosses   = regexp.MustCompile(`(?:connect|read|write|timeout|3xx responses:) (\d+)`)
)

func (p *process) takeTurn(ctx context.Context) (l load, err error) {
	p.resume()
	defer p.suspend()
	out, err := exec.CommandContext(ctx, "wrk", "-t1", "-c16", fmt.Sprintf("-d%ds", *turn/time.Second), p.service).CombinedOutput()
	if err != nil {
		return l, fmt.Errorf("wrk: %w: %s", err, out)
	}
	counts := wrkRequests.FindStringSubmatch(string(out))
	if counts == nil || counts[1] == "0" {
		return l, fmt.Errorf("wrk completed no request: %s", out)
	}
	l.requests, _ = strconv.Atoi(counts[1])
	l.perSecond, _ = strconv.ParseFloat(counts[2], 64)
	for _, loss := range wrkLosses.FindAllStringSubmatch(string(out), -1) {
		n, _ := strconv.Atoi(loss[1])
		l.lost += n
	}
	l.resident, err = p.residentBytes()
	return l, err
}

// residentBytes covers the hooked runtime's table too, which is outside the heap.
func (p *process) residentBytes() (int64, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	var mapped, resident int64
	_, err = fmt.Sscan(string(statm), &mapped, &resident)
	return resident * int64(os.Getpagesize()), err
}
