package main

import (
	"compress/gzip"
	"context"
	"flag"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/cmd/allocprof/internal/picture"
	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/format/cpu"
	"github.com/allocprof/allocprof/internal/format/load"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
	"github.com/allocprof/allocprof/stackcollect"
)

var convertCommand = command{
	name:     "convert",
	summary:  "write profiles in another format, or draw them",
	synopsis: "[-to FORMAT] [-from FORMAT] [-o OUT] FILE...",
	details: `FILE is a path, a directory, an http or https URL, or - for standard input,
gzipped or not. Several are combined as 'allocprof top' combines them.

It may be a pprof heap profile, a text heap profile of Go, gperftools or
jemalloc, folded stacks, an mprof file, or allocprof's own JSON or recording.
CPU samples (kprof, legacy-cpu, pprof) convert to pprof or legacy-cpu.`,
	example: `allocprof convert -o report.html heap.pb.gz
allocprof convert -to folded -value alloc_space jeprof.1234.0.f.heap
allocprof convert -from kprof -to legacy-cpu - <trace >cpu.prof`,
	setup: setupConvert,
}

// outputFormat is one choice of -to.
type outputFormat struct {
	name       string
	extensions []string
	isBinary   bool

	dumper    func(io.Writer, ...dump.Option) dump.Dumper // nil if it holds no allocations
	isPicture bool                                        // what dumper writes is then drawn
	writeCPU  func(io.Writer, *profile.Profile) error     // nil if it holds no CPU samples
}

var outputFormats = []outputFormat{
	{name: "pprof", extensions: []string{".pb", ".pprof", ".prof"}, isBinary: true, dumper: dump.Pprof, writeCPU: writeCPUPprof},
	{name: "text", extensions: []string{".txt", ".text"}, dumper: dump.Text},
	{name: "folded", extensions: []string{".folded", ".collapsed"}, dumper: dump.Folded},
	{name: "json", extensions: []string{".json"}, dumper: dump.JSON},
	{name: "html", extensions: []string{".html", ".htm"}, dumper: dump.HTML},
	{name: "dot", extensions: []string{".dot", ".gv"}, dumper: dump.DOT},
	{name: "svg", extensions: []string{".svg"}, dumper: dump.DOT, isPicture: true},
	{name: "png", extensions: []string{".png"}, isBinary: true, dumper: dump.DOT, isPicture: true},
	{name: "mprof", extensions: []string{".mprof"}, isBinary: true, dumper: dump.Mprof},
	{name: "legacy-cpu", extensions: []string{".cpu"}, isBinary: true, writeCPU: cpu.WriteLegacy},
}

func setupConvert(flags *flag.FlagSet) action {
	to := flags.String("to", "", "write `FORMAT`: "+outputFormatNames()+" (default: from the extension of -o)")
	path := flags.String("o", "-", "write to the file `OUT`, gzipped if it ends in .gz; - is standard output")
	limit := flags.Int("n", 0, "keep the top `N` stacks of text, or functions of dot, svg and png (default: all stacks, and as many functions as stay legible)")
	var embed sourceFlags
	embed.declare(flags, "embed in html the source of the main module, from the checkout at `DIR`")
	source := declareInputFlags(flags)
	return func(ctx context.Context, std streams, args []string) error {
		format, err := chooseOutputFormat(*to, *path)
		switch {
		case err != nil:
			return err
		case *limit < 0:
			return usagef("-n must not be negative")
		case embed.dir != "" && format.name != "html":
			return usagef("-source is for html: 'allocprof list' prints source as text")
		case format.isBinary && *path == "-" && writesToTerminal(std.out):
			return usagef("%s is not text: name a file with -o, or redirect the output", format.name)
		}
		for _, name := range append([]string{source.base}, args...) {
			if err := refuseToReplace(*path, load.Paths(name)...); err != nil {
				return err
			}
		}
		in, err := source.read(ctx, std, args)
		if err != nil {
			return err
		}
		write, err := format.writerOf(ctx, std, in, &embed, dump.ByValue(stackcollect.Value(in.value)), dump.Limit(*limit))
		if err != nil {
			return err
		}
		if strings.EqualFold(filepath.Ext(*path), ".gz") && format.name != "pprof" { // which always is
			write = gzipped(write)
		}
		return writeOutput(ctx, std, *path, write)
	}
}

func outputFormatNames() string {
	var names []string
	for _, f := range outputFormats {
		names = append(names, f.name)
	}
	return strings.Join(names, ", ")
}

func chooseOutputFormat(name, path string) (*outputFormat, error) {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	at := slices.IndexFunc(outputFormats, func(f outputFormat) bool {
		return f.name == name || name == "" && slices.Contains(f.extensions, extension)
	})
	switch {
	case path == "":
		return nil, usagef("-o is empty")
	case at >= 0:
		return &outputFormats[at], nil
	case name != "":
		return nil, usagef("unknown output format %q: want one of %s", name, outputFormatNames())
	case path != "-":
		return nil, usagef("the name %s does not say which format to write: add -to with one of %s", path, outputFormatNames())
	}
	return nil, usagef("say which format to write: -to with one of %s, or -o with a name such as report.html", outputFormatNames())
}

// writerOf returns a function that writes the inputs in this format.
func (f *outputFormat) writerOf(ctx context.Context, std streams, in *inputs, embed *sourceFlags, opts ...dump.Option) (func(io.Writer) error, error) {
	if first := in.files[0]; first.CPU != nil || f.dumper == nil {
		p, err := in.cpu(f)
		if err != nil {
			return nil, err
		}
		if first.Format == "kprof" {
			warn(std, "convert", p.Comments)
		}
		return func(w io.Writer) error { return f.writeCPU(w, p) }, nil
	}
	p, err := in.heap()
	if err == nil && embed.dir != "" {
		p, err = embed.withSource(ctx, std, in, p)
	}
	if err != nil {
		return nil, err
	}
	if f.name == "folded" || f.name == "mprof" { // which have no place for notes
		warn(std, "convert", p.Notes)
	}
	if f.isPicture {
		return func(w io.Writer) error { return drawCallGraph(ctx, w, f.name, p, opts...) }, nil
	}
	return func(w io.Writer) error { return boundary.Dump(f.dumper(w, opts...), p) }, nil
}

// cpu returns the files' CPU samples, merged, if the format can hold them.
func (in *inputs) cpu(format *outputFormat) (*profile.Profile, error) {
	var profiles []*profile.Profile
	for _, file := range in.files {
		switch {
		case file.CPU == nil && format.dumper == nil:
			return nil, fmt.Errorf("%s: this is a memory profile, and %s holds only CPU samples", file.Name, format.name)
		case file.CPU == nil:
			return nil, fmt.Errorf("%s: this memory profile cannot be added to the CPU samples of %s", file.Name, in.files[0].Name)
		case format.writeCPU == nil:
			return nil, fmt.Errorf("%s: these are CPU samples, not a memory profile: convert them to pprof or legacy-cpu, and read that with 'go tool pprof'", file.Name)
		}
		profiles = append(profiles, file.CPU)
	}
	switch {
	case in.base != nil:
		return nil, usagef("-base is for memory profiles: compare CPU profiles with 'go tool pprof -diff_base'")
	case len(profiles) == 1:
		return profiles[0], nil
	}
	return profile.Merge(profiles)
}

// writeCPUPprof avoids p.Write, which in older versions of pprof drops the error
// of its last write.
func writeCPUPprof(w io.Writer, p *profile.Profile) error {
	zipped := gzip.NewWriter(w)
	if err := p.WriteUncompressed(zipped); err != nil {
		return err
	}
	return zipped.Close()
}

func drawCallGraph(ctx context.Context, w io.Writer, format string, p *index.Index, opts ...dump.Option) error {
	var graph strings.Builder
	if err := boundary.Dump(dump.DOT(&graph, opts...), p); err != nil {
		return err
	}
	return picture.Draw(ctx, w, format, graph.String())
}

func gzipped(write func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) error {
		zipped := gzip.NewWriter(w)
		if err := write(zipped); err != nil {
			return err
		}
		return zipped.Close()
	}
}

func warn(std streams, command string, notes []string) {
	for _, note := range notes {
		_, _ = fmt.Fprintf(std.err, "allocprof %s: note: %s\n", command, display.Safe(note))
	}
}
