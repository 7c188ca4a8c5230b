// Package symbols names the addresses of Go, C and C++ programs that are not
// this process: from their ELF binaries, or from a directory that [Prepare] or
// Chromium's prepare_symbol_info.py filled while they ran. Where it cannot be
// sure of a name, it gives none.
package symbols

import (
	"fmt"
	"os"
	"strings"
)

// Symbolizer names single addresses. It is not safe for concurrent use.
type Symbolizer struct {
	directory *directory // or else
	binary    *object
}

// Open reads a prepared directory, whose addresses are those of its process, or
// a binary, whose addresses are those it was linked for.
func Open(source string) (*Symbolizer, error) {
	info, err := os.Stat(source)
	if err != nil {
		return nil, err
	}
	s := new(Symbolizer)
	if info.IsDir() {
		s.directory, err = openDirectory(source)
	} else {
		s.binary, err = openELF(source)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Function returns the name of the machine function that holds address, or else
// the address in hex.
func (s *Symbolizer) Function(address uint64) string {
	o, linked := s.binary, address
	if s.directory != nil {
		at, ok := s.directory.locate(address)
		if !ok || !at.region.Executable {
			return unknown(address)
		}
		o, linked = at.object, at.address
	}
	if f := o.functionAt(linked); f != nil {
		return f.shortName()
	}
	return unknown(address)
}

// Type returns the name of the type whose Go descriptor or C++ typeinfo starts
// at address, "no typeinfo" for 0, or else the address in hex.
func (s *Symbolizer) Type(address uint64) string {
	if address == 0 {
		return "no typeinfo"
	}
	o, linked := s.binary, address
	if s.directory != nil {
		// Neighbouring mappings repeat a page of the file, and only the constant
		// copy is the type. Some linkers put constants in the segment of the code.
		at, ok := s.directory.locate(address)
		if !ok || at.region.Writable || at.region.Executable && !at.span.executable {
			return unknown(address)
		}
		o, linked = at.object, at.address
	}
	if name, ok := o.typeinfo[linked]; ok {
		return strings.TrimPrefix(name, "typeinfo for ")
	}
	if o.goTypes != nil {
		if name, ok := o.goTypes.TypeAt(linked); ok {
			return name
		}
	}
	return unknown(address)
}

func unknown(address uint64) string { return fmt.Sprintf("0x%016x", address) }
