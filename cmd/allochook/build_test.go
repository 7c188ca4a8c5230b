package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/allocprof/allocprof/internal/hooks/table"
	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

const probeSees = " shop main.order 1000 10 main.place main.go 19 main.main\n"

// project is a user's module that requires ours, with spaces in every path.
type project struct {
	*testing.T
	dir, root, allochook string
	env                  []string
}

func skipUnlessHookable(t *testing.T) {
	if testing.Short() {
		t.Skip("compiles the standard library")
	}
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("allochook does not hook", runtime.GOOS)
	}
}

func newProject(t *testing.T) *project {
	skipUnlessHookable(t)
	p := &project{T: t, dir: filepath.Join(t.TempDir(), "my project")}
	p.must(os.CopyFS(p.dir, os.DirFS("testdata/probe")))
	var err error
	p.root, err = gocommand.Root()
	p.must(err)
	p.allochook, err = gocommand.Allochook(filepath.Join(p.dir, "it's tools"))
	p.must(err)
	p.write("go.mod", fmt.Sprintf("module probe\n\ngo 1.26.0\n\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n\ntool %[1]s/cmd/allochook\n", gocommand.Module, p.root))
	p.write("go.sum", p.read(filepath.Join(p.root, "go.sum")))
	p.run("go", "list", "-mod=mod", "-deps", ".")
	return p
}

func (p *project) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *project) read(path string) string {
	text, err := os.ReadFile(path)
	p.must(err)
	return string(text)
}

func (p *project) write(name, text string) {
	p.must(os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o644))
}

func (p *project) script(name, text string) {
	p.must(os.WriteFile(filepath.Join(p.dir, name), []byte("#!/bin/sh\n"+text+"\n"), 0o755))
}

func (p *project) try(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), p.env...)
	return gocommand.Output(cmd)
}

func (p *project) run(program string, args ...string) string {
	p.Helper()
	out, err := p.try(program, args...)
	p.must(err)
	return out
}

func (p *project) expectProbe(hooked bool, program string, args ...string) {
	p.Helper()
	if got, want := p.run(program, args...), fmt.Sprint(hooked)+probeSees; got != want {
		p.Errorf("%s %q printed\n%swant\n%s", program, args, got, want)
	}
}

func (p *project) expectRefusal(words []string, program string, args ...string) {
	p.Helper()
	_, err := p.try(program, args...)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			p.Errorf("%q: want a failure that says %q, got %v", args, word, err)
		}
	}
}

// overlay returns a flag that builds a file of ours with some text replaced.
func (p *project) overlay(path, text, replacement string) string {
	source := p.read(path)
	if !strings.Contains(source, text) {
		p.Fatalf("%s has no %q", path, text)
	}
	p.write("replaced.txt", strings.Replace(source, text, replacement, 1))
	p.write("overlay.json", fmt.Sprintf(`{"Replace": {%q: "replaced.txt"}}`, path))
	return "-overlay=overlay.json"
}

func TestPlainAndHookedShareOneCache(t *testing.T) {
	p := newProject(t)
	began := time.Now()
	p.expectProbe(false, "go", "run", ".")
	p.expectProbe(true, p.allochook, "run", ".")
	p.expectProbe(false, "go", "run", ".")

	goroot, err := gocommand.GoRoot()
	p.must(err)
	p.must(filepath.WalkDir(filepath.Join(goroot, "src", "runtime"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil && info.ModTime().After(began) {
			t.Errorf("%s was changed", path)
		}
		return err
	}))
}

func TestWaysToCall(t *testing.T) {
	p := newProject(t)
	p.expectProbe(true, "go", "tool", "allochook", "run", ".")
	p.expectProbe(true, "go", "run", `-toolexec="`+p.allochook+`"`, ".")
	p.run("go", "vet", `-toolexec="`+p.allochook+`"`, ".")

	p.run(p.allochook, "build", "-C", p.dir, "-o", "built", ".")
	p.expectProbe(true, "./built")
	p.run(p.allochook, "-C", filepath.Dir(p.allochook), "build", "-o", "built", "..")
	p.expectProbe(true, filepath.Join(filepath.Dir(p.allochook), "built"))
	p.env = []string{"GOBIN=" + p.dir}
	p.run(p.allochook, "install", ".")
	p.expectProbe(true, "./probe")

	p.write("main_test.go", "package main\nimport (\"testing\"; \""+gocommand.Module+"/sampler\")\n"+
		"func TestHooked(t *testing.T) { t.Fatal(\"hooked is\", sampler.Hooked()) }\n")
	p.expectRefusal([]string{"hooked is true", "exit status 1"}, p.allochook, "test", ".")

	p.run(p.allochook, "vet", ".")
	p.write("mistake.go", "package main\nfunc same(x int) { x = x }\n")
	p.expectRefusal([]string{"self-assignment"}, p.allochook, "vet", ".")
}

// Each set of flags compiles the standard library, so they go in groups.
func TestBuildFlags(t *testing.T) {
	t.Run("race, cgo and cover", func(t *testing.T) {
		p := newProject(t)
		if p.run("go", "env", "CGO_ENABLED") != "1\n" {
			t.Skip("needs a C compiler")
		}
		p.write("c.go", "package main\n// int seven(void) { return 7; }\nimport \"C\"\nvar _ = C.seven()\n")
		p.env = []string{"GOCOVERDIR=" + t.TempDir()}
		p.expectProbe(true, p.allochook, "run", "-race", "-cover", ".")
	})
	t.Run("trimpath, PIE, stripped and vendored", func(t *testing.T) {
		p := newProject(t)
		p.run("go", "mod", "vendor")
		p.run("go", "tool", "allochook", "build", "-mod=vendor", "-trimpath", "-buildmode=pie", "-ldflags=-s -w", "-o", "built", ".")
		p.expectProbe(true, "./built")
		goroot, err := gocommand.GoRoot()
		p.must(err)
		binary := p.read(filepath.Join(p.dir, "built"))
		if strings.Contains(binary, goroot+"/src") || strings.Contains(binary, "hooked_malloc.go") {
			t.Error("the binary names a folder or a file of the build")
		}
	})
	t.Run("no optimization, in a workspace", func(t *testing.T) {
		p := newProject(t)
		p.run("go", "work", "init", ".")
		p.expectProbe(true, p.allochook, "run", "-gcflags=all=-N -l", ".")
	})
	t.Run("PGO", func(t *testing.T) {
		p := newProject(t)
		p.write("default.pgo", allocatorProfile(t))
		p.expectProbe(true, p.allochook, "run", "-pgo=auto", ".")
	})
}

var garbage []*int

// allocatorProfile is a CPU profile in which the allocator is hot.
func allocatorProfile(t *testing.T) string {
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		t.Skip("the CPU profiler is taken:", err)
	}
	for range 5_000_000 {
		garbage = make([]*int, 4)
	}
	pprof.StopCPUProfile()
	return profile.String()
}

func TestOtherTableVersion(t *testing.T) {
	p := newProject(t)
	version := func(n int) string { return fmt.Sprintf("const HooksVersion = %d", n) }
	newer := p.overlay(filepath.Join(p.root, "internal", "hooks", "table", "link.go"), version(table.HooksVersion), version(table.HooksVersion+1))
	p.expectRefusal([]string{fmt.Sprint("reads table version ", table.HooksVersion+1), fmt.Sprint("writes version ", table.HooksVersion)},
		p.allochook, "run", newer, ".")
}

func TestChangedPatchRecompilesRuntime(t *testing.T) {
	p := newProject(t)
	p.run(p.allochook, "build", "runtime")
	broken := p.overlay(filepath.Join(p.root, "internal", "hooks", "patch", "places.go"), `"gp.labels = nil"`, `"gp.gone = nil"`)
	p.run("go", "build", broken, "-o", "changed", gocommand.Module+"/cmd/allochook")
	version := strings.TrimSpace(p.run("go", "env", "GOVERSION"))
	p.expectRefusal([]string{"cannot hook " + version, "lacks `gp.gone = nil` in gdestroy", "plain build"}, "./changed", "build", "runtime")
}

func TestUnsupportedRuntimes(t *testing.T) {
	p := newProject(t)
	for setting, cause := range map[string]string{
		"GOEXPERIMENT=runtimefreegc": "runtimefreegc reuses objects",
		"GOOS=windows":               "the target windows/",
	} {
		p.env = []string{setting}
		p.expectRefusal([]string{"cannot hook go1.", cause, "plain build"}, p.allochook, "build", "runtime")
	}
}

func TestDevelopmentToolchain(t *testing.T) {
	p := newProject(t)
	for _, version := range []string{"go1.27-devel_0123abc Mon Jan 5 2026", "devel go1.24-0123abc"} {
		p.script("compile", "echo compile version "+version+" buildID=a/b")
		p.expectRefusal([]string{"cannot hook " + strings.Fields(version)[0], "development toolchain", "plain build"}, p.allochook, "./compile", "-V=full")
	}
}

func TestRecordingTestsAreNeverCached(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("records on Linux")
	}
	p := newProject(t)
	p.must(os.Mkdir(filepath.Join(p.dir, "p"), 0o755))
	p.write("p/p_test.go", "package p\nimport \"testing\"\nfunc TestNothing(*testing.T) {}\n")
	p.run(p.allochook, "test", "./p")
	if out := p.run(p.allochook, "test", "./p"); !strings.Contains(out, "(cached)") {
		t.Errorf("with no recording, the result should be cached: %s", out)
	}
	recording := filepath.Join(t.TempDir(), "test.rec")
	p.env = []string{"ALLOCPROF_RECORD=" + recording}
	for range 2 {
		p.run(p.allochook, "test", "./p")
		p.must(os.Remove(recording))
	}
}
