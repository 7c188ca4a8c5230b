package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

// compareLive runs a program that never closes its rows, once under each tool.
func compareLive(dir, without, with string) error {
	leak := []string{"-leak", "-orders=300"}
	out, err := gocommand.Output(exec.Command(with, append(leak, "-rate=1")...))
	if err != nil {
		return err
	}
	report := filepath.Join(dir, "valgrind.xml")
	cmd := exec.Command("valgrind", slices.Concat([]string{
		"--xml=yes", "--xml-file=" + report, "--leak-check=full", "--show-leak-kinds=all", "--num-callers=100", "--undef-value-errors=no", without,
	}, leak)...)
	cmd.Env = append(os.Environ(), "GODEBUG=asyncpreemptoff=1")
	if _, err := gocommand.Output(cmd); err != nil {
		return err
	}
	theirs, err := liveUnderGo(report)
	if err != nil {
		return err
	}
	ours := field(out, "live")
	fmt.Printf("%s\nlive bytes and blocks: cmalloc %s, valgrind %s\n\n", out[max(strings.Index(out, "STACK"), 0):], ours, theirs)
	if ours != theirs {
		return fmt.Errorf("cmalloc and valgrind disagree")
	}
	return nil
}

// liveUnderGo leaves out what the Go runtime allocated to start its threads.
func liveUnderGo(report string) (string, error) {
	text, err := os.ReadFile(report)
	if err != nil {
		return "", err
	}
	var parsed struct {
		Records []struct {
			Bytes     int64    `xml:"xwhat>leakedbytes"`
			Blocks    int64    `xml:"xwhat>leakedblocks"`
			Text      string   `xml:"xwhat>text"`
			Functions []string `xml:"stack>frame>fn"`
		} `xml:"error"`
	}
	if err := xml.Unmarshal(text, &parsed); err != nil {
		return "", err
	}
	var bytes, blocks int64
	for _, r := range parsed.Records {
		if slices.ContainsFunc(r.Functions, func(f string) bool { return strings.Contains(f, "pthread_create") || strings.HasPrefix(f, "x_cgo_") }) {
			continue
		}
		// A lost block's record includes the blocks behind it, which have records too.
		if _, rest, both := strings.Cut(strings.ReplaceAll(r.Text, ",", ""), " ("); both {
			if _, err := fmt.Sscanf(rest, "%d direct", &r.Bytes); err != nil {
				return "", fmt.Errorf("valgrind's %q: %w", r.Text, err)
			}
		}
		bytes, blocks = bytes+r.Bytes, blocks+r.Blocks
	}
	return fmt.Sprint(bytes, blocks), nil
}
