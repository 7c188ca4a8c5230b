package patch

import (
	"go/build"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func installed(path string) Package {
	r := Package{Path: path, GOOS: "linux", Dir: filepath.Join(must(gocommand.GoRoot()), "src", path)}
	for _, name := range must(build.ImportDir(r.Dir, 0)).GoFiles {
		r.Files = append(r.Files, filepath.Join(r.Dir, name))
	}
	return r
}

func isSubsequence(part, whole string) bool {
	for i := range len(whole) {
		if part != "" && part[0] == whole[i] {
			part = part[1:]
		}
	}
	return part == ""
}

func TestEditsOnlyInsertAndKeepLines(t *testing.T) {
	checkEdits(t, installed("runtime"), 6)
	checkEdits(t, installed("testing"), 2)
}

func checkEdits(t *testing.T, r Package, leastEdited int) {
	files := must(r.Apply(t.TempDir()))
	edited := 0
	for i, original := range r.Files {
		if files[i] == original {
			continue
		}
		edited++
		before := strings.Split(string(must(os.ReadFile(original))), "\n")
		after := strings.Split(string(must(os.ReadFile(files[i]))), "\n")
		if after[0] != "//line "+original+":1:1" || len(after) != 1+len(before) {
			t.Fatalf("%s: %d lines became %d, starting %q", original, len(before), len(after), after[0])
		}
		for n, line := range after[1:] {
			if !isSubsequence(before[n], line) {
				t.Errorf("%s:%d became %q", original, n+1, line)
			}
		}
	}
	if edited < leastEdited {
		t.Errorf("only %d files were edited", edited)
	}
}

func TestEveryPlaceIsRequired(t *testing.T) {
	r := installed("runtime")
	e := newEditor("runtime", places)
	for _, name := range r.Files {
		must(e.edit(name, must(os.ReadFile(name))))
	}
	if err := e.complete(); err != nil {
		t.Fatal(err)
	}
	for i, p := range places {
		for _, found := range []int{0, 2} {
			right := e.found[i]
			e.found[i] = found
			err := e.complete()
			if allowed := found == 2 && p.atLeast == 1; allowed != (err == nil) || err != nil && !strings.Contains(err.Error(), p.what) {
				t.Errorf("with %s found %d times: %v", p.what, found, err)
			}
			e.found[i] = right
		}
	}
}

func TestTextInCommentsIsNoPlace(t *testing.T) {
	e := newEditor("runtime", places)
	source := "package runtime\nfunc gdestroy() {\n\t// gp.labels = nil\n\tprint(\"gp.labels = nil\")\n}\nfunc other() { gp.labels = nil }\n"
	if edited := must(e.edit("proc.go", []byte(source))); edited != nil {
		t.Errorf("edited to\n%s", edited)
	}
}

func TestIntoRuntime(t *testing.T) {
	files := must(intoRuntime(fstest.MapFS{
		"a.go": {Data: []byte("package t\ntype A struct{ N [N]B }\nfunc (a *A) B() B { return a.N[N-1] }\n")},
		"b.go": {Data: []byte("package t\nconst N = 1\ntype B int\n")},
	}))
	want := "package runtime\ntype allocprofA struct{ N [allocprofN]allocprofB }\nfunc (a *allocprofA) B() allocprofB { return a.N[allocprofN-1] }\n" +
		"package runtime\nconst allocprofN = 1\ntype allocprofB int\n"
	if got := string(files[0].text) + string(files[1].text); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestCheck(t *testing.T) {
	for cause, toolchain := range map[string]Toolchain{
		"":                 {Version: "go1.27rc1", Target: "darwin/arm64", Experiments: []string{"nogreenteagc"}},
		"go1.26 and":       {Version: "go1.28.0", Target: "linux/amd64"},
		"knows":            {Version: "devel", Target: "linux/amd64"},
		"development":      {Version: "go1.27-devel_0123abc", Target: "linux/amd64"},
		"js/wasm":          {Version: "go1.26.0", Target: "js/wasm"},
		"without a sweep,": {Version: "go1.26.0", Target: "linux/386", Experiments: []string{"runtimefreegc"}},
	} {
		if err := toolchain.Check(); (err == nil) != (cause == "") || err != nil && !strings.Contains(err.Error(), cause) {
			t.Errorf("%v: got %v, want %q", toolchain, err, cause)
		}
	}
}
