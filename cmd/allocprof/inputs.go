package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/internal/format"
	"github.com/allocprof/allocprof/internal/format/load"
	"github.com/allocprof/allocprof/internal/index"
)

// inputFlags are the flags by which top and convert read their files.
type inputFlags struct {
	from, binary, base, value string
	maxMiB                    int64
	filters                   filterFlags
	// wantsHolders chooses among the two kinds of profile in a directory.
	wantsHolders bool
}

func declareInputFlags(flags *flag.FlagSet) *inputFlags {
	f := &inputFlags{}
	flags.Func("from", "read the input as `FORMAT`: "+strings.Join(load.Formats(), ", ")+" (default: detected)", func(name string) error {
		f.from = name
		return load.CheckFormat(name)
	})
	flags.StringVar(&f.value, "value", "", "rank or draw by `FIGURE`: inuse_space, inuse_objects, alloc_space, alloc_objects, peak_space, peak_objects,\nfree_space, free_objects, recent_space, recent_objects, or a sample type of a pprof file (default: the file's own choice, or inuse_space)")
	flags.StringVar(&f.base, "base", "", "subtract the profile `OLD`, to show what grew")
	flags.StringVar(&f.binary, "binary", "", "name addresses from `PATH`, a program or a directory from 'allocprof prepare' (default: the mapped files)")
	flags.Int64Var(&f.maxMiB, "max-mib", load.DefaultMaxBytes>>20, "refuse an input of more than `N` MiB, once decompressed")
	f.filters.declare(flags)
	return f
}

// inputs is every file of one command line.
type inputs struct {
	files   []*load.File
	base    []*load.File // nil without -base
	value   index.Value
	filters *filterFlags
}

func (f *inputFlags) read(ctx context.Context, std streams, names []string) (*inputs, error) {
	if len(names) == 0 && isRedirected(std.in) {
		names = []string{"-"}
	}
	if len(names) == 0 {
		return nil, usagef("no input: give a file, a URL, or - for standard input")
	}
	if f.maxMiB < 1 || f.maxMiB > 1<<20 {
		return nil, usagef("-max-mib must be from 1 to %d", 1<<20)
	}
	all := slices.Clone(names)
	if f.base != "" {
		all = append(all, f.base)
	}
	if first := slices.Index(all, "-"); first >= 0 && slices.Contains(all[first+1:], "-") {
		return nil, usagef("standard input can be read only once")
	}
	opts := load.Options{Format: f.from, Binary: f.binary, MaxBytes: f.maxMiB << 20, Stdin: std.in, Value: f.value}
	in := &inputs{filters: &f.filters}
	for i, name := range all {
		files, skipped, err := load.ReadAll(ctx, name, opts)
		if err != nil {
			return nil, blameFlag(err)
		}
		if len(skipped) > 0 {
			_, _ = fmt.Fprintf(std.err, "allocprof: note: left out, as not memory profiles: %.300s\n", strings.Join(skipped, ", "))
		}
		files = oneKind(std, files, f.wantsHolders)
		if i < len(names) {
			in.files = append(in.files, files...)
		} else {
			in.base = files
		}
	}
	in.value = in.files[0].Value
	return in, nil
}

// isRedirected reports whether in is a pipe or a file, not a terminal or /dev/null.
func isRedirected(in io.Reader) bool {
	file, isFile := in.(*os.File)
	if !isFile {
		return false
	}
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}

// blameFlag points to the flag that would mend an error of reading.
func blameFlag(err error) error {
	if _, unknown := errors.AsType[format.UnknownValueError](err); unknown {
		return usageError{err}
	}
	if errors.Is(err, load.ErrTooLarge) {
		return fmt.Errorf("%w (-max-mib raises it)", err)
	}
	return err
}

// oneKind keeps a directory's profiles of holders from being added to the others,
// or to each other: each has the whole heap.
func oneKind(std streams, files []*load.File, wantsHolders bool) []*load.File {
	hasHolders := func(f *load.File) bool { return f.Heap != nil && f.Heap.HasHolders() }
	others := slices.DeleteFunc(slices.Clone(files), hasHolders)
	switch held := len(files) - len(others); {
	case held == 0 || len(files) == 1:
		return files
	case !wantsHolders && len(others) > 0:
		_, _ = fmt.Fprintf(std.err, "allocprof: note: profiles of holders left out: %d; top -by holder reads the last\n", held)
		return others
	}
	held := slices.DeleteFunc(files, func(f *load.File) bool { return !hasHolders(f) })
	last := slices.MaxFunc(held, func(a, b *load.File) int { return a.Heap.Start.Compare(b.Heap.Start) })
	last.Heap.Note("This is " + last.Name + ", the directory's last profile of holders.")
	return []*load.File{last}
}

// heap returns the files merged, less the base, and filtered.
func (in *inputs) heap() (*index.Index, error) {
	x, err := merged(in.files)
	if err != nil {
		return nil, err
	}
	if in.base != nil {
		base, err := merged(in.base)
		if err != nil {
			return nil, err
		}
		x = index.Diff(x, base)
	}
	return in.filters.apply(x)
}

func merged(files []*load.File) (*index.Index, error) {
	var profiles []*index.Index
	for _, file := range files {
		if err := file.RequireHeap(); err != nil {
			return nil, err
		}
		profiles = append(profiles, file.Heap)
	}
	return index.MergeSnapshots(profiles...), nil
}
