package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

// withWrapper adds "wrap", a -toolexec program on PATH that takes one argument
// of its own. The function returns the commands that it has run since last asked.
func (p *project) withWrapper() (calls func() string) {
	log := filepath.Join(p.TempDir(), "log")
	p.script("wrap", `echo "$@" >>'`+log+`'; shift; exec "$@"`)
	p.Setenv("PATH", p.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return func() string {
		text, _ := os.ReadFile(log)
		_ = os.Remove(log)
		return string(text)
	}
}

func TestAnotherToolexecIsChained(t *testing.T) {
	p := newProject(t)
	calls := p.withWrapper()
	p.Setenv("GOFLAGS", "") // so that the saved value counts
	wrap := `"` + filepath.Join(p.dir, "wrap") + `" -own`
	p.write("goenv", "GOFLAGS='-toolexec=wrap -own'\n")
	for name, c := range map[string]struct{ env, command []string }{
		"the flag":         {nil, []string{p.allochook, "run", "-toolexec", wrap}},
		"quoted GOFLAGS":   {[]string{"GOFLAGS='-toolexec=" + wrap + "'"}, []string{p.allochook, "run"}},
		"go env -w":        {[]string{"GOENV=" + filepath.Join(p.dir, "goenv")}, []string{p.allochook, "run"}},
		"behind allochook": {nil, []string{"go", "run", `-toolexec="` + p.allochook + `" ` + wrap}},
		"before allochook": {nil, []string{"go", "run", "-toolexec=" + wrap + ` "` + p.allochook + `"`}},
	} {
		p.env = c.env
		// A new source is not in the cache, so the compiler and the linker run.
		p.write("new.go", fmt.Sprint("package main\nvar Built int64 = ", time.Now().UnixNano()))
		p.expectProbe(true, c.command[0], append(c.command[1:], ".")...)
		if ran := calls(); !strings.Contains(ran, "new.go") || !strings.Contains(ran, "/link -o") {
			t.Errorf("%s: the other wrapper ran only this:\n%s", name, ran)
		}
	}
}

func TestAProgramKeepsItsOwnToolexec(t *testing.T) {
	p := newProject(t)
	p.write("main.go", "package main\nimport \"os\"\nfunc main() { os.Stdout.WriteString(os.Args[1]) }\n")
	if got := p.run(p.allochook, "run", ".", "-toolexec=x"); got != "-toolexec=x" {
		t.Errorf("the program got %q", got)
	}
}

// One compilation of the runtime serves three cases: overlays of any name, a
// wrapper that must see the hooks, and allochook behind itself.
func TestTheRuntimeThroughOverlaysAndWrappers(t *testing.T) {
	p := newProject(t)
	calls := p.withWrapper()
	goroot, err := gocommand.GoRoot()
	p.must(err)
	if strings.HasPrefix(goroot, strings.TrimSpace(p.run("go", "env", "GOMODCACHE"))) {
		t.Skip("the go command allows no overlay of a downloaded toolchain")
	}
	var replaced []string
	for _, name := range []string{"malloc.go", "mcache.go", "alg.go", "write_err.go"} {
		original, overlay := filepath.Join(goroot, "src", "runtime", name), filepath.Join(t.TempDir(), "arena.txt")
		p.must(os.WriteFile(overlay, fmt.Append([]byte(p.read(original)), "// ", time.Now().UnixNano()), 0o644))
		replaced = append(replaced, fmt.Sprintf("%q: %q", original, overlay))
	}
	p.write("overlay.json", `{"Replace": {`+strings.Join(replaced, ",")+"}}")
	p.run(p.allochook, "build", `-toolexec=wrap -own "`+p.allochook+`"`, "-overlay=overlay.json", "-o", "runtime.a", "runtime")
	if archive := p.read(filepath.Join(p.dir, "runtime.a")); !strings.Contains(archive, "allocprofSample") || strings.Contains(archive, "arena.txt") {
		t.Error("the runtime has no hooks, or names an overlay")
	}
	if ran := calls(); !strings.Contains(ran, "hooked_malloc.go") || !strings.Contains(ran, "hooked_mcache.go") {
		t.Errorf("the other wrapper ran only this:\n%s", ran)
	}
}

func TestChainsThatCannotWork(t *testing.T) {
	p := newProject(t)
	p.script("older", `echo "$("$@") allochook=0123"`)
	p.expectRefusal([]string{"another version of allochook"}, p.allochook, "build", `-toolexec="`+filepath.Join(p.dir, "older")+`"`, ".")
	p.expectRefusal([]string{`"no-such-wrapper"`, "not found"}, p.allochook, "build", "-toolexec=no-such-wrapper", ".")
	p.expectRefusal([]string{"response file"}, p.allochook, "./compile", "@arguments")
}
