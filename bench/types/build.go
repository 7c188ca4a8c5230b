package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const module = "github.com/allocprof/allocprof"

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

	goroot, err := output(exec.Command("go", "env", "GOROOT"))
	if err != nil {
		return nil, err
	}
	source := filepath.Join(strings.TrimSpace(string(goroot)), "src", "net", "http", "server.go")
	allochook := filepath.Join(dir, "allochook.exe")
	if _, err := output(exec.Command("go", "build", "-o", allochook, module+"/cmd/allochook")); err != nil {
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
	compile := exec.Command(tool, slices.Concat([]string{"build", "-o", binary}, b.flags, []string{module + "/bench/types"})...)
	if b.goarch != "" {
		compile.Env = append(os.Environ(), "GOARCH="+b.goarch)
	}
	var r recording
	if _, err := output(compile); err != nil {
		return r, err
	}
	args := append(strings.Fields(b.emulator), binary, "-record", source)
	out, err := output(exec.Command(args[0], args[1:]...))
	if err == nil {
		err = json.Unmarshal(out, &r)
	}
	return r, err
}

func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return out, nil
}
