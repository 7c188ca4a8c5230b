package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"

	"github.com/allocprof/allocprof/stackcollect"
)

var list = flag.Bool("list", false, "time 'allocprof list' against 'go tool pprof -list', which must take over twice as long")

// prepareList lists every function of one package, with its source.
func prepareList(dir string, p *stackcollect.Profile) (contest, error) {
	file, source := filepath.Join(dir, "heap.pb.gz"), filepath.Join(dir, "worker.go")
	pkg, _, _ := strings.Cut(p.Entries[0].Stack[0].Function, ".(")
	if err := os.WriteFile(source, []byte(sourceOf(p, pkg, source)), 0o600); err != nil {
		return contest{}, err
	}
	pattern := pkg + `\.`
	return contest{
		allocprof: []string{"list", "-n", "0", "-escapes=false", pattern, file},
		pprof:     []string{"-list", pattern, "-symbolize=none", "-sample_index=alloc_space", file},
		mustPrint: statement,
		tooSlow:   notUnderHalf,
	}, writeProfile(file, p)
}

const statement = "w.next()"

// sourceOf returns a file with the functions of pkg, and points their frames to it.
func sourceOf(p *stackcollect.Profile, pkg, path string) string {
	const calls = 4 // each on a line of its own
	text, starts := "package worker\n", map[string]int{}
	for i := range p.Entries {
		for depth := range p.Entries[i].Stack {
			f := &p.Entries[i].Stack[depth]
			name, inside := strings.CutPrefix(f.Function, pkg+".(*Worker).")
			if !inside {
				continue
			}
			if starts[name] == 0 {
				starts[name] = strings.Count(text, "\n") + 1
				text += "func (w *Worker) " + name + "() {\n" + strings.Repeat("\t"+statement+"\n", calls) + "}\n"
			}
			f.File, f.StartLine, f.Line = path, starts[name], starts[name]+1+f.Line%calls
		}
	}
	return text
}
