// Package locate finds the binary that wrote a recording or a heap graph, and
// checks that it is the one.
package locate

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/allocprof/allocprof/internal/names/elfimage"
	"github.com/allocprof/allocprof/internal/names/gobinary"
)

// Identity is what a file says of the program that wrote it.
type Identity struct {
	Of      string // what the file is, for errors: "recording" or "graph"
	Path    string
	Pid     int64
	BuildID string

	// Anchor is where the process had the function AnchorName.
	AnchorName string
	Anchor     uint64

	// These stand in for a build id that the build system left out, or made the same
	// for every binary: the file's size and time if they are known, or else the text.
	Size, Modified     int64
	TextStart, TextEnd uint64

	// Known, if not nil, is a binary whose tables need not be read again if it is found.
	Known *Binary
}

// Binary is an open Go binary.
type Binary struct {
	*gobinary.Binary
	Path string
	ELF  *elfimage.File // for the caller to close; Binary does not need it

	info fs.FileInfo
}

// Open opens any Go binary.
func Open(path string) (*Binary, error) { return open(path, nil) }

// OpenRunning is Open for the binary of a running program, which cannot change. It maps the
// tables rather than copy them, so they last only until unmap is called.
func OpenRunning(path string) (b *Binary, unmap func(), err error) {
	b, err = openELF(path)
	if err != nil {
		return nil, nil, err
	}
	unmap, err = b.ELF.Map()
	if err != nil {
		unmap = func() {}
	}
	if err := b.readTables(); err != nil {
		unmap()
		return nil, nil, err
	}
	return b, unmap, nil
}

func open(path string, known *Binary) (*Binary, error) {
	b, err := openELF(path)
	if err != nil {
		return nil, err
	}
	if known != nil && os.SameFile(b.info, known.info) && b.info.Size() == known.info.Size() && b.info.ModTime().Equal(known.info.ModTime()) {
		b.Binary = known.Binary
	} else if err := b.readTables(); err != nil {
		return nil, err
	}
	return b, nil
}

func openELF(path string) (*Binary, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the binary %s is missing", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("the binary %s is not a regular file", path)
	}
	b := &Binary{Path: path, info: info}
	b.ELF, err = elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	return b, nil
}

// readTables closes the file if it fails.
func (b *Binary) readTables() (err error) {
	b.Binary, err = gobinary.New(b.ELF)
	if err != nil {
		_ = b.ELF.Close()
		return fmt.Errorf("%s: %w", b.Path, err)
	}
	return nil
}

// Find opens the binary at given, unless that is empty. Otherwise it looks where the
// program was, and then for a copy. recording is the path of the program's
// recording, or "". The error is that of the first place.
func (id *Identity) Find(given, recording string) (*Binary, error) {
	if given != "" {
		return id.open(given)
	}
	b, err := id.open(id.Path)
	if err == nil {
		return b, nil
	}
	for _, path := range id.otherPlaces(recording) {
		if b, otherErr := id.open(path); otherErr == nil {
			return b, nil
		}
	}
	return nil, err
}

func (id *Identity) otherPlaces(recording string) (paths []string) {
	if recording != "" {
		paths = append(paths, recording+".exe") // which outlives go test
	}
	// A process in a container recorded its pid and its path as it saw them. Its
	// recording is then read through /proc/PID/root, which has the true pid.
	if process, _, found := strings.Cut(recording, "/root/"); found && filepath.Dir(process) == "/proc" {
		paths = append(paths, process+"/exe", filepath.Join(process, "root", id.Path))
	}
	return append(paths, fmt.Sprintf("/proc/%d/exe", id.Pid))
}

func (id *Identity) open(path string) (*Binary, error) {
	b, err := open(path, id.Known)
	if err != nil {
		return nil, err
	}
	if _, err := id.Verify(b); err != nil {
		_ = b.ELF.Close()
		return nil, err
	}
	return b, nil
}

// Verify checks that b is the program. It returns where the process had it, less
// where it was linked.
func (id *Identity) Verify(b *Binary) (bias uint64, err error) {
	// The end of the text may lie so far past the last function.
	const padding = 64
	anchor, found := b.FunctionAddress(id.AnchorName)
	bias = id.Anchor - anchor
	text := b.Text()
	switch {
	case !found || id.BuildID != b.BuildID && id.BuildID != b.GNUBuildID:
		return 0, fmt.Errorf("the binary %s was rebuilt, or is another program: its build id is not the %s's", b.Path, id.Of)
	case strings.Contains(id.BuildID, "/"): // the go command's own, which is a hash
	case id.Size != 0 && (b.info.Size() != id.Size || b.info.ModTime().UnixNano() != id.Modified):
		return 0, fmt.Errorf("the binary %s has no build id of its own, and its size or time is not the %s's", b.Path, id.Of)
	case id.TextEnd != 0 && (id.TextStart-bias != text.Start || id.TextEnd-bias-text.End > padding):
		return 0, fmt.Errorf("the binary %s has no build id of its own, and its code is not where the %s's was", b.Path, id.Of)
	}
	return bias, nil
}
