// Package gocommand builds and runs programs for this module's tests and
// benchmarks, from anywhere inside the checkout.
//
// The test cache cannot see the files that a child process reads, so a test that
// runs a compiler would stay "ok (cached)" after its sources broke. Each function
// here makes the calling test depend on every file of the checkout.
package gocommand

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// Module is the path of this module.
const Module = "github.com/allocprof/allocprof"

// Command is exec.Command for a program that reads the checkout, such as go or gcc.
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	if _, err := Root(); err != nil {
		cmd.Err = err
	}
	return cmd
}

// Output runs cmd and returns what it printed. An error holds all its output.
func Output(cmd *exec.Cmd) (string, error) {
	if _, err := Root(); err != nil {
		return "", err
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), err
}

// GoRoot returns the GOROOT of the go command.
func GoRoot() (string, error) {
	out, err := Output(exec.Command("go", "env", "GOROOT"))
	return strings.TrimSpace(out), err
}

// Allochook builds allochook into dir, and returns its path.
func Allochook(dir string) (string, error) {
	path := filepath.Join(dir, "allochook.exe")
	return path, Build("go", "cmd/allochook", path)
}

// Build builds a package of the checkout with tool, which is "go" or the path of
// allochook.
func Build(tool, pkg, output string, flags ...string) error {
	args := append([]string{"build", "-o", output}, flags...)
	_, err := Output(exec.Command(tool, append(args, Module+"/"+pkg)...))
	return err
}
