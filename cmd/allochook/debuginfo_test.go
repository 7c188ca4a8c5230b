package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// ownNames says whether its binary has symbols, and a local variable's name.
const ownNames = `package main

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"os"
)

func main() {
	path, _ := os.Executable()
	binary, _ := elf.Open(path)
	_, err := binary.Symbols()
	symbols, foundItself := err == nil, false
	if data, err := binary.DWARF(); err == nil {
		entries := data.Reader()
		for e, _ := entries.Next(); e != nil; e, _ = entries.Next() {
			foundItself = foundItself || e.Val(dwarf.AttrName) == "foundItself"
		}
	}
	fmt.Println("symbols", symbols, "locals", foundItself)
}
`

func TestRunAndTestKeepNames(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads ELF")
	}
	p := newProject(t)
	p.must(os.Mkdir(filepath.Join(p.dir, "names"), 0o755))
	p.write("names/main.go", ownNames)
	p.write("names/main_test.go", "package main\nimport \"testing\"\nfunc Test(*testing.T) { main() }\n")
	for command, want := range map[string]string{
		"run ./names":                       "symbols true locals true",
		"test -v ./names":                   "symbols true locals true",
		"run -gcflags=-dwarf=false ./names": "symbols true locals false",
		"run -ldflags=-s ./names":           "symbols false locals false",
	} {
		if got := p.run(p.allochook, strings.Fields(command)...); !strings.Contains(got, want) {
			t.Errorf("allochook %s printed %q, want %q", command, got, want)
		}
	}
}

func TestOnlyTheGoCommandsOwnStrippingIsUndone(t *testing.T) {
	for flags, want := range map[string]string{
		"-s -w -buildmode=exe":       "-compressdwarf=false -buildmode=exe",
		"-s -w -buildmode=exe -s -w": "-compressdwarf=false -buildmode=exe -s -w",
		"-buildmode=exe -s -w":       "-buildmode=exe -s -w",
		"-V=full":                    "-V=full",
	} {
		if got := strings.Join(linkWithDWARF(strings.Fields(flags)), " "); got != want {
			t.Errorf("%s: got %s, want %s", flags, got, want)
		}
	}
}
