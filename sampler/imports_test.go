package sampler_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/allocprof/allocprof/"

// goList returns the words that go list prints for a package of this module.
func goList(t *testing.T, format string, args ...string) []string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the go command")
	}
	list := exec.Command("go", append([]string{"list", "-f", format}, args...)...)
	list.Dir = ".."
	var stderr strings.Builder
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	return strings.Fields(string(out))
}

func under(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", strings.TrimSuffix(root, "/")+"/") })
}

func TestProgramsLinkLittle(t *testing.T) {
	linked := goList(t, "{{if .Standard}}std:{{end}}{{.ImportPath}}", "-deps", "./sampler", "./stackcollect", "./dump")
	if !slices.Contains(linked, "std:runtime") {
		t.Fatalf("go list printed %v", linked)
	}
	for _, path := range linked {
		light := under(path, module, "github.com/google/pprof/profile", "golang.org/x/sys", "github.com/cespare/xxhash/v2")
		if name, standard := strings.CutPrefix(path, "std:"); standard {
			light = !under(name, "net/http", "testing", "text/template", "html/template", "runtime/cgo", "debug/elf", "debug/dwarf")
		}
		if !light {
			t.Errorf("every user of the library would link %s", path)
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	for pkg, allowed := range map[string][]string{
		"stackcollect":      {},
		"dump":              {"stackcollect"},
		"sampler":           {"stackcollect", "dump"},
		"sampler/alloctest": {"stackcollect", "dump", "sampler"},
		"sampler/allochttp": {"stackcollect", "dump", "sampler"},
	} {
		for _, path := range goList(t, `{{join .Deps " "}}`, "./"+pkg) {
			name, ours := strings.CutPrefix(path, module)
			helper := under(name, "internal") && pkg != "stackcollect"
			if ours && !helper && !slices.Contains(allowed, name) {
				t.Errorf("%s depends on %s", pkg, name)
			}
		}
	}
	for _, path := range goList(t, `{{join .Deps " "}}`, "./dump") {
		if under(path, module+"internal/engine", module+"internal/session") {
			t.Errorf("dump depends on %s, though it only reads profiles", path)
		}
	}
}

func TestAllochookNeedsOnlyTheStandardLibrary(t *testing.T) {
	for _, path := range goList(t, "{{if not .Standard}}{{.ImportPath}}{{end}}", "-deps", "./cmd/allochook") {
		if !under(path, module+"internal", module+"cmd/allochook") {
			t.Errorf("allochook, which runs for every compile, links %s", path)
		}
	}
}
