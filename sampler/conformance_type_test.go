package sampler_test

import (
	"bytes"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/sampler"
)

var typeCases = []conformanceCase{
	{"TypeNames", "an entry names what was allocated as a Go programmer writes it", caseTypeNames},
	{"GenericInstances", "two instances of one generic function get their own types or none, never each other's", caseGenericInstances},
	{"FactsReachDumps", "types, tags and off-heap marks reach the text and pprof", caseFactsReachDumps},
}

// knowsTypes says whether this engine can name types on this architecture.
func knowsTypes() bool { return sampler.Hooked() || readsCallSites }

const readsCallSites = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64"

//go:noinline
func newText(part string) string { return part + part }

//go:noinline
func newMap() map[string]int { return make(map[string]int, 100) }

//go:noinline
func newChannel() chan order { return make(chan order, 4) }

//go:noinline
func newClosure(o *order) func() int64 { return func() int64 { return o.ID } }

//go:noinline
func newBoxed(o order) any { return o }

//go:noinline
func newOrders(orders []order) []order { return append(orders, order{}) }

func caseTypeNames(t *testing.T) {
	p := record(t, func() {
		o := newOrder()
		runtime.KeepAlive([]any{newText("longer than a tiny block"), newMap(), newChannel(), newClosure(o), newBoxed(*o), newOrders(nil)})
		churn(1, 64)
	})
	for site, want := range map[string]string{
		"newOrder": "sampler_test.order", "churn": "[]byte", "newText": "string", "newMap": "map[string]int",
		"newChannel": "chan sampler_test.order", "newClosure": "closure", "newBoxed": "sampler_test.order", "newOrders": "[]sampler_test.order",
	} {
		entries := at(p, site).Entries
		if len(entries) == 0 {
			t.Errorf("%s has no entry", site)
		}
		// The allocator is passed the type of only some parts of these.
		parts := map[string]string{"newMap": ",map header," + want, "newChannel": ""}
		if wantParts, inParts := parts[site]; inParts && sampler.Hooked() && !readsCallSites {
			var names []string
			for _, e := range entries {
				names = append(names, e.Type)
			}
			slices.Sort(names)
			expect(t, site, strings.Join(names, ","), wantParts)
			continue
		}
		for _, e := range entries {
			switch {
			case !knowsTypes():
				// The runtime function that was called is all there is to go by.
				expect(t, site+" is "+e.Type, slices.Contains([]string{"", want}, e.Type) || site == "newMap" && strings.HasPrefix(e.Type, "map "), true)
			case site == "newClosure":
				expect(t, e.Type+" is a closure", strings.Contains(e.Type, want), true)
			default:
				expect(t, site, e.Type, want)
			}
		}
	}
}

type (
	apple struct{ Weight, Price, Age, Row int64 }
	pear  struct{ Weight, Price, Age, Row int64 }
)

//go:noinline
func newFruit[T any]() *T { return new(T) }

func caseGenericInstances(t *testing.T) {
	p := record(t, func() {
		for range 3 {
			newFruit[apple]()
		}
		for range 5 {
			newFruit[pear]()
		}
	})
	entries := at(p, "newFruit[...]").Entries
	expect(t, "entries", len(entries), 2)
	for _, e := range entries {
		want := map[int64]string{3: "sampler_test.apple", 5: "sampler_test.pear"}[e.Allocs]
		if e.Type != "" || sampler.Hooked() {
			expect(t, "type", e.Type, want)
		}
	}
}

func caseFactsReachDumps(t *testing.T) {
	p := record(t, func() {
		sampler.Scope("tenant-7", func() { newOrder(); sampler.RecordAlloc(0x1000, 64) })
	}, sampler.OnlyScoped())
	var text, encoded bytes.Buffer
	for _, d := range []dump.Dumper{dump.Text(&text), dump.Pprof(&encoded)} {
		if err := d.Dump(p); err != nil {
			t.Fatal(err)
		}
	}
	parsed, err := profile.Parse(&encoded)
	if err != nil {
		t.Fatal(err)
	}
	var labels []string
	for _, s := range parsed.Sample {
		for _, values := range s.Label {
			labels = append(labels, values...)
		}
	}
	for fact, want := range map[string]bool{"tenant-7": true, "off-heap": true, "sampler_test.order": knowsTypes()} {
		expect(t, fact+" in the text", strings.Contains(text.String(), fact), want)
		expect(t, fact+" among the labels", slices.Contains(labels, fact), want)
	}
}
