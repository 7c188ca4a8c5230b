package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/hooks/patch"
)

// runTool runs a tool for the go command, and steps in only where the compiler
// is asked for its version or given package runtime.
func runTool(tool string, args []string) error {
	if strings.TrimSuffix(filepath.Base(tool), ".exe") != "compile" {
		return become(tool, args)
	}
	if slices.Equal(args, []string{"-V=full"}) {
		return printVersion(tool)
	}
	expanded, err := expandResponseFiles(args)
	if err != nil {
		return err
	}
	if flagValue(expanded, "-p") != "runtime" {
		return become(tool, args)
	}
	return compileRuntime(tool, expanded)
}

// printVersion adds the patch to the answer that the go command keys its cache
// by. So plain and hooked builds share one cache, and never need -a.
func printVersion(compiler string) error {
	line, err := versionLine(compiler)
	if err != nil {
		return err
	}
	_, err = fmt.Println(line, "allochook="+patch.ID())
	return err
}

func versionLine(compiler string) (string, error) {
	cmd := exec.Command(compiler, "-V=full")
	cmd.Stderr = os.Stderr
	line, err := cmd.Output()
	return strings.TrimSpace(string(line)), err
}

func compileRuntime(compiler string, args []string) error {
	line, err := versionLine(compiler)
	if err != nil {
		return err
	}
	toolchain := parseToolchain(line)
	refuse := func(cause error) error {
		return fmt.Errorf("cannot hook %s: %w.\nThe plain build needs no hooks: use the go command by itself", toolchain.Version, cause)
	}
	if err := toolchain.Check(); err != nil {
		return refuse(err)
	}
	firstFile := len(args)
	for firstFile > 0 && strings.HasSuffix(args[firstFile-1], ".go") {
		firstFile--
	}
	files, err := patch.Runtime{
		GOOS:  goEnv("GOOS", runtime.GOOS),
		Dir:   filepath.Join(os.Getenv("GOROOT"), "src", "runtime"),
		Files: args[firstFile:],
	}.Apply(filepath.Dir(flagValue(args, "-o"))) // the go command removes that folder
	if err != nil {
		return refuse(err)
	}
	if child(compiler, slices.Concat(args[:firstFile], files)).Run() != nil {
		return refuse(errors.New("its runtime does not compile with the hooks"))
	}
	return nil
}

// parseToolchain reads a line like "compile version go1.26.8 X:arenas,jsonv2".
func parseToolchain(line string) patch.Toolchain {
	t := patch.Toolchain{Target: goEnv("GOOS", runtime.GOOS) + "/" + goEnv("GOARCH", runtime.GOARCH)}
	line, experiments, _ := strings.Cut(line, "X:")
	t.Experiments = strings.FieldsFunc(experiments, func(r rune) bool { return r == ',' || r == ' ' })
	if words := strings.Fields(line); len(words) > 2 {
		t.Version = strings.TrimSuffix(words[2], "-")
	}
	return t
}

// goEnv reads a setting, which the go command exports to its tools.
func goEnv(name, otherwise string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return otherwise
}

func flagValue(args []string, flag string) string {
	if at := slices.Index(args, flag); at >= 0 && at+1 < len(args) {
		return args[at+1]
	}
	return ""
}
