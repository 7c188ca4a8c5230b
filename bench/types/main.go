// Command types measures how many of the allocated bytes each engine can name,
// and checks the plain engine's names against the hooked engine's.
//
//	go run ./bench/types [-goarch ARCH -exec EMULATOR] [-- BUILD FLAGS]
//
// It exits with status 1 if the engines disagree.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
)

func main() {
	var b build
	flag.StringVar(&b.goarch, "goarch", "", "build the workloads for this `architecture`")
	flag.StringVar(&b.emulator, "exec", "", "run them with this `program`")
	unknowns := flag.Int("n", 3, "list this many of the largest unknown sites")
	source := flag.String("record", "", "run the workloads in this process, parsing this Go `file`, and print JSON")
	flag.Parse()
	b.flags = flag.Args()

	var err error
	if *source != "" {
		err = printRecording(*source)
	} else {
		err = printComparison(b, *unknowns)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "types:", err)
		os.Exit(1)
	}
}

func printRecording(source string) error {
	r, err := record(source)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}

func printComparison(b build, unknowns int) error {
	results, err := b.measure()
	if err != nil {
		return err
	}
	if err := report(os.Stdout, results, unknowns); err != nil {
		return err
	}
	for _, r := range results {
		if len(r.disagreements) > 0 {
			return errors.New("the engines disagree")
		}
	}
	return nil
}
