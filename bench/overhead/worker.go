package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/allocprof/allocprof/internal/session"
	"github.com/allocprof/allocprof/sampler"
)

// sourceVariable names the folder of net/http, which two workloads read.
const sourceVariable = "OVERHEAD_SOURCE"

// exportsVariable lists the export data of what that imports, a path=file on each
// line. A worker cannot ask the go command itself: under valgrind it starts nothing.
const exportsVariable = "OVERHEAD_EXPORTS"

// variant is a build and a way of profiling it.
type variant struct {
	name   string
	hooked bool
	rate   int  // 0 means no profiling
	bare   bool // the runtime's own profiler, as runtime/pprof uses it
	record bool // a recording in place of a session; with no rate, it has its defaults
}

// slow reports whether the variant takes tens of times as long as the others.
func (v variant) slow() bool { return !v.hooked && v.rate == 1 }

var variants = []variant{
	{name: "none"},
	{name: "hooked-idle", hooked: true},
	{name: "recording", hooked: true, record: true},
	{name: "hooked-4096", hooked: true, rate: 4096},
	{name: "hooked-1", hooked: true, rate: 1},
	{name: "recording-1", hooked: true, rate: 1, record: true},
	{name: "pprof-4096", rate: 4096, bare: true},
	{name: "plain-4096", rate: 4096},
	{name: "pprof-1", rate: 1, bare: true},
	{name: "plain-1", rate: 1},
}

// serve is the child process. For each count on its input it does that many
// operations, and prints the nanoseconds that they took.
func serve(workloadName, variantName string) {
	v := variants[slices.IndexFunc(variants, func(v variant) bool { return v.name == variantName })]
	if v.hooked != sampler.Hooked() {
		check(fmt.Errorf("%s is running on the wrong build", v.name))
	}
	if heap, ok := heaps[workloadName]; ok {
		eachCount(func(n int) { fmt.Println(bytesPerSample(v, func() { heap(n) })) })
		return
	}
	w := workloads[slices.IndexFunc(workloads, func(w workload) bool { return w.name == workloadName })]
	if v.bare {
		runtime.MemProfileRate = v.rate
	} else if v.rate > 0 && !v.record {
		must(sampler.Start(sampler.Rate(v.rate), sampler.Depth(cmp.Or(w.depth, session.DefaultConfig().Depth)), sampler.Timeline()))
	}
	sampler.Scope("tenant", func() {
		op := w.prepare()
		eachCount(func(n int) {
			began := time.Now()
			for range n {
				op()
			}
			took := time.Since(began)
			if !w.huge {
				runtime.GC() // so that no collection runs into another worker's turn
			}
			fmt.Println(int64(took))
		})
	})
}

func eachCount(do func(n int)) {
	for {
		var n int
		if _, err := fmt.Scan(&n); err != nil {
			return
		}
		do(n)
	}
}

// worker is the parent's end of serve.
type worker struct {
	variant
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (b builds) command(workload string, v variant, wrapper ...string) *exec.Cmd {
	binary := b.plain
	if v.hooked {
		binary = b.hooked
	}
	args := append(wrapper, binary, "-serve", workload, v.name)
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = append(os.Environ(), sourceVariable+"="+b.source, exportsVariable+"="+b.exports)
	if v.record {
		cmd.Env = append(cmd.Env, "ALLOCPROF_RECORD="+filepath.Join(b.dir, v.name))
	}
	if v.record && v.rate > 0 {
		cmd.Env = append(cmd.Env, fmt.Sprint("ALLOCPROF_RATE=", v.rate))
	}
	return cmd
}

func (b builds) start(workload string, v variant) *worker {
	w := &worker{variant: v, cmd: b.command(workload, v)}
	w.cmd.Stderr = os.Stderr
	w.in, w.out = must(w.cmd.StdinPipe()), bufio.NewReader(must(w.cmd.StdoutPipe()))
	check(w.cmd.Start())
	return w
}

func (w *worker) ask(n int) (answer float64) {
	must(fmt.Fprintln(w.in, n))
	must(fmt.Fscan(w.out, &answer))
	return answer
}

func (w *worker) stop() {
	check(w.in.Close())
	check(w.cmd.Wait())
}
