package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

// build says how to build and run the workloads.
type build struct {
	flags            []string
	goarch, emulator string
}

// measure runs the workloads on both engines.
func (b build) measure() ([]result, error) {
	dir, err := os.MkdirTemp("", "allocprof-types")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	goroot, err := gocommand.GoRoot()
	if err != nil {
		return nil, err
	}
	source := filepath.Join(goroot, "src", "net", "http", "server.go")
	allochook, err := gocommand.Allochook(dir)
	if err != nil {
		return nil, err
	}
	plain, err := b.record("go", filepath.Join(dir, "plain.exe"), source)
	if err != nil {
		return nil, err
	}
	hooked, err := b.record(allochook, filepath.Join(dir, "hooked.exe"), source)
	if err != nil {
		return nil, err
	}
	if plain.Hooked || !hooked.Hooked {
		return nil, fmt.Errorf("Hooked() is %v in the plain build and %v in the hooked one", plain.Hooked, hooked.Hooked)
	}
	var results []result
	for _, w := range workloads {
		results = append(results, compare(w.name, plain.Sites[w.name], hooked.Sites[w.name]))
	}
	return results, nil
}

func (b build) record(tool, binary, source string) (recording, error) {
	compile := exec.Command(tool, slices.Concat([]string{"build", "-o", binary}, b.flags, []string{gocommand.Module + "/bench/types"})...)
	if b.goarch != "" {
		compile.Env = append(os.Environ(), "GOARCH="+b.goarch)
	}
	var r recording
	if _, err := gocommand.Output(compile); err != nil {
		return r, err
	}
	args := append(strings.Fields(b.emulator), binary, "-record", source)
	out, err := gocommand.Output(exec.Command(args[0], args[1:]...))
	if err == nil {
		err = json.Unmarshal([]byte(out), &r)
	}
	return r, err
}
