package main

import (
	"bytes"
	"os"
	"slices"
	"strings"
)

// go test and go run leave out the DWARF that names the holders of memory. These
// functions put it back, and leave alone the flags that the user gave.

const holdersImport = "packagefile github.com/allocprof/allocprof/internal/heapgraph="

// linkWithDWARF changes the linker's arguments if the program can find holders.
// The go command's own -s and -w come before -buildmode, and the user's after.
func linkWithDWARF(args []string) []string {
	mode := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-buildmode=") })
	strip := slices.Index(args[:max(mode, 0)], "-s")
	if strip < 0 || args[strip+1] != "-w" {
		return args
	}
	if imports, _ := os.ReadFile(flagValue(args, "-importcfg")); !bytes.Contains(imports, []byte(holdersImport)) {
		return args
	}
	return slices.Concat(args[:strip], args[strip+2:])
}

// compileWithDWARF changes the compiler's arguments for the main package of go run.
func compileWithDWARF(args []string) []string {
	if flagValue(args, "-p") != "main" {
		return args
	}
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-dwarf=false" })
}
