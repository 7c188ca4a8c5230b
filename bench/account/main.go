// Command account checks the process's account against what is known of programs
// that each grow in one way. It needs Linux and cgo.
//
// The part outside Go is a remainder, so the parts always add up to the RSS that
// the library read. Here the bytes that the program really took from malloc stand
// in for it, and the sum is compared with the RSS in /proc/self/smaps_rollup.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/format/jsonprofile"
	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

var cases = flag.String("cases", "heap,garbage,stacks,deep,crowd,fragments,malloc,untouched,both", "the programs to run")

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "account")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	allochook, err := gocommand.Allochook(dir)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "build\tcase\tRSS\tparts\terror\toutside Go\tfrom malloc\tlongest pause")
	for i, tool := range []string{"go", allochook} {
		program := filepath.Join(dir, fmt.Sprint(i))
		if err := gocommand.Build(tool, "internal/account/testdata/hunts", program); err != nil {
			return err
		}
		for name := range strings.SplitSeq(*cases, ",") {
			row, err := measure(program, name)
			if err != nil {
				return err
			}
			fmt.Fprintln(table, row)
		}
	}
	return table.Flush()
}

func measure(program, name string) (row string, err error) {
	out, err := gocommand.Output(exec.Command(program, name))
	if err != nil {
		return "", err
	}
	var truth struct {
		RSS, Malloced int64
		LongestPause  time.Duration
	}
	first, profile, _ := strings.Cut(out, "\n")
	if err := json.Unmarshal([]byte(first), &truth); err != nil {
		return "", err
	}
	x, err := jsonprofile.Decode(strings.NewReader(profile))
	if err != nil {
		return "", err
	}
	a := &x.Process.End
	parts := a.Size() - a.Outside + truth.Malloced
	return strings.Join([]string{
		x.Engine, name, display.Bytes(truth.RSS), display.Bytes(parts), display.Percent(parts-truth.RSS, truth.RSS),
		display.Bytes(a.Outside), display.Bytes(truth.Malloced), truth.LongestPause.Round(time.Microsecond).String(),
	}, "\t"), nil
}
