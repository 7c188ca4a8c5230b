// Command symbolize times "allocprof symbolize" on a million addresses of a
// running process, beside "go tool addr2line" on the same addresses.
//
//	go run ./bench/symbolize [-n 1000000] [-pid PID]
//
// The process is this one, unless -pid names another, such as a C++ server. It
// needs Linux.
package main

import (
	"bytes"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/allocprof/allocprof/internal/names/procmaps"
	"github.com/allocprof/allocprof/stackcollect"
)

func main() {
	count := flag.Int("n", 1_000_000, "how many addresses")
	pid := flag.Int("pid", os.Getpid(), "the process to take them from")
	flag.Parse()
	if err := compare(*pid, *count); err != nil {
		fmt.Fprintln(os.Stderr, "symbolize:", err)
		os.Exit(1)
	}
}

func compare(pid, count int) error {
	if count < 1 {
		return errors.New("-n must be at least 1")
	}
	scratch, err := os.MkdirTemp("", "symbolize")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	allocprof, addr2line, dir := filepath.Join(scratch, "allocprof"), filepath.Join(scratch, "addr2line"), filepath.Join(scratch, "symbols")
	for program, source := range map[string]string{allocprof: "github.com/allocprof/allocprof/cmd/allocprof", addr2line: "cmd/addr2line"} {
		if _, _, err := timed(nil, "go", "build", "-o", program, source); err != nil {
			return err
		}
	}
	_, took, err := timed(nil, allocprof, "prepare", strconv.Itoa(pid), dir)
	if err != nil {
		return err
	}
	fmt.Printf("%-46s %6.2f s\n", "allocprof prepare", took.Seconds())

	maps, err := os.ReadFile(filepath.Join(dir, "maps"))
	if err != nil {
		return err
	}
	regions, err := procmaps.Parse(string(maps))
	if err != nil {
		return err
	}
	text, err := textOf(allocprof)
	if err != nil {
		return err
	}
	ofProcess, ofBinary := addresses(procmaps.Mappings(regions), count), addresses(text, count)
	for _, c := range []struct {
		name    string
		input   []byte
		command []string
	}{
		{"allocprof symbolize DIR", ofProcess, []string{allocprof, "symbolize", dir}},
		{"allocprof symbolize BINARY (allocprof itself)", ofBinary, []string{allocprof, "symbolize", allocprof}},
		{"go tool addr2line BINARY (gives lines too)", ofBinary, []string{addr2line, allocprof}},
	} {
		out, took, err := timed(c.input, c.command...)
		if err != nil {
			return err
		}
		unnamed := strings.Count("\n"+out, "\n0x") + strings.Count("\n"+out, "\n?\n")
		fmt.Printf("%-46s %6.2f s  %d of %d addresses named\n", c.name, took.Seconds(), count-unnamed, count)
	}
	return nil
}

func textOf(binary string) ([]stackcollect.Mapping, error) {
	f, err := elf.Open(binary)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text := f.Section(".text")
	return []stackcollect.Mapping{{Start: text.Addr, Limit: text.Addr + text.Size}}, nil
}

// addresses lists random addresses of the mappings, one a line.
func addresses(mappings []stackcollect.Mapping, count int) []byte {
	random := rand.New(rand.NewPCG(1, 2))
	var list []byte
	for range count {
		m := mappings[random.IntN(len(mappings))]
		list = fmt.Appendf(list, "%#x\n", m.Start+random.Uint64N(m.Limit-m.Start))
	}
	return list
}

func timed(input []byte, command ...string) (output string, took time.Duration, err error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	start := time.Now()
	out, err := cmd.Output()
	if err != nil {
		return "", 0, fmt.Errorf("%s: %w", cmd, err)
	}
	return string(out), time.Since(start), nil
}
