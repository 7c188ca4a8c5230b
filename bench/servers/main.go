//go:build linux

// Command servers measures what it costs to leave a recording on in NATS and Caddy, and
// what explain costs on a large binary. It exits with status 1 if a figure is over its bound.
//
//	go run ./bench/servers [-pairs N]
//
// A plain and a recorded build of each server run side by side on loopback, and take
// turns under a load that saturates the machine. Two processes of one binary can differ by a
// few percent for life, so the error is taken over several pairs of processes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/allocprof/allocprof/bench/internal/scorecard"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/input/recorded"
	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

var pairs = flag.Int("pairs", 12, "how often each build of each server is started")

const (
	turn   = 250 * time.Millisecond
	rounds = 12 // turns for each process
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	if *pairs < 2 {
		log.Fatal("-pairs must be 2 or more")
	}
	dir, err := os.MkdirTemp("", "bench-servers-")
	must(err)
	allochook, err := gocommand.Allochook(dir)
	must(err)
	card := scorecard.New()
	for _, kind := range []serverKind{{"nats", connectToNATS}, {"caddy", connectToCaddy}} {
		plain, hooked := kind.build(dir, "go"), kind.build(dir, allochook)
		compare(card, kind, plain, hooked)
		if kind.name == "caddy" {
			s := kind.start(hooked, nextPort())
			s.cpuPerRequest(10 * time.Second)
			look(card, dir, s)
			s.stop()
		}
	}
	must(card.Flush())
	must(os.RemoveAll(dir))
	if card.Missed {
		os.Exit(1)
	}
}

var lastPort = 23000

func nextPort() int {
	lastPort += 10
	return lastPort
}

// compare takes the mean of the logarithms of each pair's ratio.
func compare(card *scorecard.Card, kind serverKind, plainBinary, hookedBinary string) {
	var sum, squares, plainCPU float64
	for range *pairs {
		plain, hooked := kind.start(plainBinary, nextPort()), kind.start(hookedBinary, nextPort())
		cpu := takeTurns(plain, hooked)
		plain.stop()
		hooked.stop()
		ratio := math.Log(cpu[1] / cpu[0])
		sum, squares, plainCPU = sum+ratio, squares+ratio*ratio, plainCPU+cpu[0]
	}
	n := float64(*pairs)
	ratio, standardError := math.Exp(sum/n), math.Sqrt((squares-sum*sum/n)/(n-1)/n)
	card.Row(fmt.Sprintf("%s: CPU for a request, against the plain build's %v", kind.name, time.Duration(plainCPU/n)),
		fmt.Sprintf("%.3f ±%.3f", ratio, standardError), "1.03", ratio <= 1.03)
}

// takeTurns returns each server's mean CPU for a request.
func takeTurns(servers ...*server) []float64 {
	const warmUp = time.Second
	for _, s := range servers {
		s.cpuPerRequest(warmUp)
	}
	cpu := make([]float64, len(servers))
	for round := range rounds {
		for place := range servers {
			i := (round + place) % len(servers)
			cpu[i] += servers[i].cpuPerRequest(turn) / rounds
		}
	}
	return cpu
}

func look(card *scorecard.Card, dir string, s *server) {
	allocprof := filepath.Join(dir, "allocprof")
	must(gocommand.Build("go", "cmd/allocprof", allocprof))
	binary, err := os.Stat(s.command.Path)
	must(err)
	explain := exec.Command(allocprof, "explain", s.recording)
	_, err = gocommand.Output(explain)
	must(err)
	cpu := explain.ProcessState.UserTime() + explain.ProcessState.SystemTime()
	peak := explain.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	card.Row("explain, on a binary of "+display.Bytes(binary.Size())+": CPU", cpu.Round(time.Millisecond).String(), "1s", cpu <= time.Second)
	card.Row("its peak RSS", display.Bytes(peak), "150 MiB", peak <= 150<<20)

	var took [2]time.Duration
	looks := recorded.Looks{Path: s.recording}
	for i := range took {
		start := time.Now()
		_, _, err := looks.Holders(context.Background())
		must(err)
		took[i] = time.Since(start)
	}
	ratio := float64(took[1]) / float64(took[0])
	card.Row("a second look, against the first", fmt.Sprintf("%.2f (%v)", ratio, took[1].Round(time.Millisecond)), "0.7", ratio <= 0.7)
}
