package load

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Paths returns the files in a directory, other than hidden ones, or else just
// the name. It does not look into further directories.
func Paths(name string) []string {
	if !isDirectory(name) {
		return []string{name}
	}
	var paths []string
	entries, _ := os.ReadDir(name)
	for _, entry := range entries {
		path := filepath.Join(name, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, path)
		}
	}
	return paths
}

func isDirectory(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir() && name != "-"
}

// ReadAll is like Read, but name may also be a directory. It returns the memory
// profiles in that, and the names of the other files. A damaged profile is an error.
func ReadAll(ctx context.Context, name string, opts Options) (files []*File, skipped []string, err error) {
	if !isDirectory(name) {
		file, err := Read(ctx, name, opts)
		return []*File{file}, nil, err
	}
	if _, err := os.ReadDir(name); err != nil {
		return nil, nil, &inputError{shownName(name), errors.Unwrap(err)}
	}
	for _, path := range Paths(name) {
		file, err := Read(ctx, path, opts)
		_, isOther := errors.AsType[notAProfile](err)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !exists(path): // an exporter has pruned it
		case isOther || err == nil && file.Heap == nil:
			skipped = append(skipped, shownName(path))
		case err != nil:
			return nil, nil, err
		default:
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, nil, fmt.Errorf("%s: this directory has no memory profile", shownName(name))
	}
	return files, skipped, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// notAProfile marks the error for an input of no known format.
type notAProfile struct{ error }
