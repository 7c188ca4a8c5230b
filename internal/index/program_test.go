package index_test

import (
	"testing"

	"github.com/allocprof/allocprof/internal/index"
)

func TestMineIsTheMainModule(t *testing.T) {
	for _, c := range []struct {
		module, function, file string
		want                   bool
	}{
		{"ex.com/shop", "ex.com/shop/cart.Add", "/src/shop/cart/cart.go", true},
		{"ex.com/shop", "ex.com/shop.New", "ex.com/shop/new.go", true},
		{"ex.com/shop", "ex.com/shop_test.BenchmarkNew", "ex.com/shop_test/new_test.go", true},
		{"ex.com/shop", "main.main", "/home/vendor/shop/main.go", true},
		{"ex.com/shop", "main.main", "_testmain.go", false},
		{"ex.com/shop", "ex.com/shopping.New", "/src/replaced/new.go", false},
		{"ex.com/shop", "ex.com/shop/api.New", "ex.com/shop/api@v1.0.0/new.go", false},
		{"ex.com/shop", "ex.com/shop/api.New", "/src/shop/vendor/ex.com/shop/api/new.go", false},
		{"ex.com/Shop", "ex.com/Shop/cart.Add", "/go/pkg/mod/ex.com/!shop@v1.0.0/cart/cart.go", true},
		{"gopkg.in/yaml.v3", "gopkg.in/yaml%2ev3.parse", "/src/yaml/parse.go", true},
		{"index", "index.Build", "/src/index/build.go", true},
		{"", "ex.com/shop.New", "/src/shop/new.go", true},
		{"", "ex.com/dep.New", "ex.com/dep@v1.0.0/new.go", false},
		{"", "strings.Join", "strings/strings.go", false},
		{"", "main.main", "_testmain.go", false},
	} {
		if p := (index.Program{Module: c.module}); p.IsMine(&index.Frame{Function: c.function, File: c.file}) != c.want {
			t.Errorf("wrong for %+v", c)
		}
	}
}

func TestRequestsAsText(t *testing.T) {
	for text, want := range map[string]index.Request{
		"":                                  {},
		"box":                               {Op: index.OpBox},
		"append element=8 count=1 pointers": {Op: index.OpAppend, Element: 8, Count: 1, Pointers: true},
	} {
		if got := index.ParseRequest(text); got != want || want.String() != text {
			t.Errorf("%q reads as %+v, and %+v is written as %q", text, got, want, want)
		}
	}
	if got := index.ParseRequest("make element=-1 count=99999999999 later=1"); got != (index.Request{Op: index.OpMake}) {
		t.Errorf("got %+v", got)
	}
}

func TestADiffIgnoresWhatALineAsksFor(t *testing.T) {
	profile := func(r index.Request) *index.Index {
		b := index.NewBuilder(0)
		b.Add(b.Row([]uint32{b.Frame(index.Frame{Function: "main.f"})}, index.Attributes{Request: r}, 8), index.Sum{Stats: index.Stats{Allocs: 1, AllocBytes: 8}})
		return b.Index()
	}
	if diff := index.Diff(profile(index.Request{Op: index.OpNew}), profile(index.Request{})); diff.Len() != 0 {
		t.Errorf("%d entries changed", diff.Len())
	}
}
