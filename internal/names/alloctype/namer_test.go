package alloctype_test

import (
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/internal/names/alloctype"
)

// runsPerSite is enough to fill a block of tiny objects.
const runsPerSite = 8

// siteNames collects the names given to the allocations of each site.
type siteNames map[string]map[string]bool

// add files name under the site that is among functions, if any.
func (s siteNames) add(functions []string, name string) {
	// What the runtime allocates for a collection is not the site's.
	if slices.Contains(functions, "runtime.gcStart") || slices.Contains(functions, "runtime.gcAssistAlloc") {
		return
	}
	for _, function := range functions {
		if s[function] != nil {
			s[function][name] = true
		}
	}
}

func functionOf(f func()) string { return runtime.FuncForPC(reflect.ValueOf(f).Pointer()).Name() }

func newSiteNames() siteNames {
	s := siteNames{}
	for _, site := range sites {
		s[functionOf(site.run)] = map[string]bool{}
	}
	return s
}

func (s siteNames) check(t *testing.T, hooked, trimmed bool) {
	t.Helper()
	for _, site := range sites {
		want := site.want
		if hooked && site.hooked != "" {
			want = site.hooked
		} else if trimmed && site.trimmed != "" {
			want = site.trimmed
		}
		want = strings.NewReplacer("pkg.", "alloctype_test.", "?", "").Replace(want)
		if got := slices.Sorted(maps.Keys(s[functionOf(site.run)])); len(got) != 1 || !slices.Contains(strings.Split(want, "|"), got[0]) {
			t.Errorf("%s: named %q, want only %q", site.name, got, want)
		}
	}
}

func runSites() {
	for _, site := range sites {
		for range runsPerSite {
			site.run()
		}
	}
}

// profileSites returns the records of the runtime's own profile, with every site in it.
func profileSites() []runtime.MemProfileRecord {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	runSites()
	runtime.GC()
	runtime.GC()
	var records []runtime.MemProfileRecord
	for {
		n, ok := runtime.MemProfile(records, true)
		if ok {
			return records[:n]
		}
		records = make([]runtime.MemProfileRecord, 2*n)
	}
}

func functionsIn(stack []uintptr) (functions []string) {
	for _, pc := range stack {
		functions = append(functions, runtime.FuncForPC(pc-1).Name())
	}
	return functions
}

func needCallSites(t testing.TB) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" || runtime.GOOS == "openbsd" {
		t.Skip("call sites are not read on this platform")
	}
}

func TestSitesInTheRuntimeProfile(t *testing.T) {
	needCallSites(t)
	namer, whole, trimmed := alloctype.NewNamer(alloctype.Self()), newSiteNames(), newSiteNames()
	for _, r := range profileSites() {
		stack := r.Stack()
		functions := functionsIn(stack)
		size := r.AllocBytes / max(r.AllocObjects, 1)
		whole.add(functions, namer.Name(alloctype.Allocation{Stack: stack, Size: size}))

		leaf := slices.IndexFunc(functions, func(f string) bool {
			return !strings.HasPrefix(f, "runtime.") && !strings.HasPrefix(f, "internal/runtime/")
		})
		trimmed.add(functions, namer.Name(alloctype.Allocation{Stack: stack[max(leaf, 0):], Size: size}))
	}
	t.Run("whole", func(t *testing.T) { whole.check(t, false, false) })
	t.Run("without the runtime's frames", func(t *testing.T) { trimmed.check(t, false, true) })
}
