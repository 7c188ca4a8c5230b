package sampler_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/testkit/gocommand"
)

const module = "github.com/allocprof/allocprof/"

// goList returns the words that go list prints for a package of this module.
func goList(t *testing.T, format string, args ...string) []string {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the go command")
	}
	list := gocommand.Command("go", append([]string{"list", "-f", format}, args...)...)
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
		light := under(path, module, "golang.org/x/sys", "github.com/cespare/xxhash/v2")
		if name, standard := strings.CutPrefix(path, "std:"); standard {
			light = !under(name, "net/http", "testing", "text/template", "html/template", "runtime/cgo", "debug/elf", "debug/dwarf", "regexp")
		}
		if !light {
			t.Errorf("every user of the library would link %s", path)
		}
	}
}

// layers is the tree of docs/architecture.md, from the bottom. A package may
// import only from its own folder and from those before it.
var layers = []string{
	"internal/display", "internal/atomicfile", "internal/index", "stackcollect", "internal/index/boundary", "internal/analysis",
	"internal/names", "internal/hooks/table", "internal/account", "internal/session/selfmap", "internal/heapgraph/graphfile",
	"internal/hooks", "internal/format", "dump",
	"internal/engine", "internal/live", "internal/session", "internal/heapgraph", "sampler",
	"sampler/internal", "sampler/holders", "sampler/alloctest", "sampler/allochttp", "internal/testhook",
	"cmd", "examples", "docs", "internal/testkit",
}

// layerOf goes by the longest folder that holds the package.
func layerOf(t *testing.T, path string) int {
	if path+"/" == module {
		return 0 // it only embeds files
	}
	found := -1
	for i, folder := range layers {
		if under(path, module+folder) && (found < 0 || len(folder) > len(layers[found])) {
			found = i
		}
	}
	if found < 0 {
		t.Errorf("%s is in no layer", path)
	}
	return found
}

func TestImportsRunOneWay(t *testing.T) {
	imports := goList(t, `{{$from := .ImportPath}}{{range .Imports}}{{$from}},{{.}} {{end}}`, "./...")
	if !slices.Contains(imports, module+"sampler,"+module+"dump") {
		t.Fatalf("go list printed %v", imports)
	}
	for _, pair := range imports {
		from, to, _ := strings.Cut(pair, ",")
		if layer := layerOf(t, from); under(to, module) && layerOf(t, to) > layer {
			t.Errorf("%s imports %s, which lies above it", from, to)
		}
	}
}

func TestAllochookNeedsOnlyTheStandardLibrary(t *testing.T) {
	for _, path := range goList(t, "{{if not .Standard}}{{.ImportPath}}{{end}}", "-deps", "./cmd/allochook") {
		if path+"/" != module && !under(path, module+"internal", module+"cmd/allochook") {
			t.Errorf("allochook, which runs for every compile, links %s", path)
		}
	}
}
