package index

import (
	"path"
	"strings"
)

// Program is what the profiled binary says of its source. Either field is
// empty if it is not known.
type Program struct {
	Module    string // the path of the main module
	GoVersion string // such as "go1.26.8"
}

// IsMine reports whether a frame is code of the main module, its tests included.
//
// Where the module is not known, that is Go code outside the standard library
// and dependencies: the go command puts "@version" in their paths, with
// -trimpath too.
func (p *Program) IsMine(f *Frame) bool {
	pkg := f.Package()
	home, _, hasVersion := strings.Cut(f.File, "@v")
	switch {
	case pkg == UnknownName || strings.Contains(f.Function, "._Cfunc_") || path.Base(f.File) == "_testmain.go":
		return false
	case p.Module == "":
		return !hasVersion && !strings.Contains(f.File, "/vendor/") && !IsStandard(f.Function)
	case pkg == "main" || pkg == "command-line-arguments" || pkg == p.Module+"_test":
		return true
	case !strings.HasPrefix(pkg+"/", p.Module+"/"):
		return false
	case hasVersion: // another module below this one's path, unless "go install" built this from the cache
		return strings.HasSuffix(strings.ToLower(strings.ReplaceAll(home, "!", "")), strings.ToLower(p.Module))
	}
	return !strings.Contains(f.File, "/vendor/"+pkg+"/")
}

// Package returns the import path of the frame's function, or UnknownName.
func (f *Frame) Package() string { return packageOf(f.Function) }
