package main

import "slices"

// For "go run" and "go test", the go command leaves out DWARF and the symbol
// table, and with them the names of the variables that hold memory. These undo
// that for every program, since a recorded one imports nothing to know it by. They
// tell the go command's flags by their position, so the user's own still count.

// compileWithDWARF takes the compiler's arguments.
func compileWithDWARF(args []string) []string {
	if at := slices.Index(args, "-goversion"); at > 0 && args[at-1] == "-dwarf=false" {
		return slices.Concat(args[:at-1], args[at:])
	}
	return args
}

// linkWithDWARF takes the linker's arguments. The binary is temporary, so it is
// not worth compressing, which is most of the time that DWARF takes.
func linkWithDWARF(args []string) []string {
	at := slices.Index(args, "-s")
	usersStart := slices.IndexFunc(args, func(arg string) bool { name, _, _ := splitFlag(arg); return name == "buildmode" })
	if 0 <= at && at < usersStart && args[at+1] == "-w" {
		return slices.Concat(args[:at], []string{"-compressdwarf=false"}, args[at+2:])
	}
	return args
}
