package dump_test

import (
	"strings"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

func TestTable(t *testing.T) {
	for name, c := range map[string]struct {
		opts []dump.Option
		want string
	}{
		"recursion counts once": {nil, `
    flat         ±  flat%  objects       cum   cum%  func
50.0 KiB  12.5 KiB  50.0%      800  50.0 KiB  50.0%  main.newOrder
32.0 KiB         -  32.0%        1  32.0 KiB  32.0%  main.mapArena
16.0 KiB         -  16.0%       13  16.0 KiB  16.0%  main.parse
2.00 KiB         -   2.0%        2  2.00 KiB   2.0%  (overflow)
     0 B         -   0.0%        0  92.0 KiB  92.0%  main.main
     0 B         -   0.0%        0  60.0 KiB  60.0%  main.serve
`},
		"cumulative": {[]dump.Option{dump.Cumulative(), dump.Limit(2)}, `
flat  flat%       cum   cum%  func
 0 B   0.0%  92.0 KiB  92.0%  main.main
 0 B   0.0%  60.0 KiB  60.0%  main.serve
(2 of 6 rows)
`},
		"objects by tag": {[]dump.Option{dump.GroupBy(stackcollect.ByTag), dump.ByValue(stackcollect.AllocObjects), dump.Limit(2)}, `
objects  share     bytes  tag
  1,001  98.1%  94.5 KiB  acme
     10   1.0%  10.0 KiB  zenith
(2 of 4 rows)
`},
		"peak by type": {[]dump.Option{dump.GroupBy(stackcollect.ByType), dump.ByValue(stackcollect.PeakSpace)}, `
   bytes  share  objects  type
2.00 MiB  98.5%        2  []byte
31.2 KiB   1.5%      500  main.Order
`},
		"freed by label": {[]dump.Option{dump.GroupBy(stackcollect.ByLabel("route")), dump.ByValue(stackcollect.FreeSpace)}, `
   bytes         ±  share  objects  label:route
4.00 MiB         -  99.7%        4  (none)
12.5 KiB  9.38 KiB   0.3%      200  /orders
`},
		"stack": {[]dump.Option{dump.GroupBy(stackcollect.ByStack), dump.Limit(1)}, `
   bytes         ±  share  objects  stack
50.0 KiB  12.5 KiB  50.0%      800  main.newOrder  shop/main.go:30  main.Order
                                      main.serve  shop/main.go:20
                                      main.main  shop/main.go:10
(1 of 5 rows)
`},
	} {
		t.Run(name, func(t *testing.T) {
			_, rows, _ := strings.Cut(dumped(t, dump.Table, profiletest.Shop(), c.opts...), "\n\n")
			requireText(t, rows, c.want)
		})
	}
}

func TestTableNamesTheUsersOwnLines(t *testing.T) {
	e := profiletest.Live(64)
	e.Type = "lru.entry[example.com/shop/internal/cart.ID,example.com/shop.Order]"
	for i, name := range []string{
		"example.com/lru.(*Cache[go.shape.string,go.shape.struct { ID int; Tags []string }]).Add", "main.serve",
		"net/http.HandlerFunc.ServeHTTP", "net/http.serverHandler.ServeHTTP", "net/http.(*conn).serve",
	} {
		e.Stack = append(e.Stack, stackcollect.Frame{Function: name, File: []string{"/go/lru@v1.0.0/lru.go", "/src/shop/main.go", "server.go"}[min(i, 2)], Line: 7})
	}
	for by, want := range map[stackcollect.Key]string{
		stackcollect.ByFunction: "  example.com/lru.(*Cache[...]).Add  from main.serve main.go:7\n",
		stackcollect.ByLine:     "  lru.(*Cache[...]).Add lru.go:7  lru.entry[cart.ID,shop.Order]  from main.serve main.go:7\n",
		stackcollect.ByStack: `  lru.(*Cache[...]).Add  lru@v1.0.0/lru.go:7  lru.entry[cart.ID,shop.Order]
                          main.serve  shop/main.go:7
                          (3 frames of net/http)
`,
	} {
		requireContains(t, dumped(t, dump.Table, profiletest.Of(e), dump.GroupBy(by)), want)
	}
}

func TestTableHasOnlyTheNotesOfItsValue(t *testing.T) {
	p := profiletest.Sized()
	p.Engine, p.Notes = stackcollect.EngineHooked, []string{"Anything else stays."}
	p.Process.End.RSS = 1 << 20
	requireContains(t, dumped(t, dump.Table, p), "Process RSS", "Live is as of the last collection", "is recent")
	header, _, _ := strings.Cut(dumped(t, dump.Table, p, dump.ByValue(stackcollect.AllocSpace)), "\n\n")
	requireText(t, header, "alloc_space: 2.70 KiB in 17 objects\nEngine: hooked, Rate: 1 (every allocation)\nNote: Anything else stays.")
}

func TestTableOfADiff(t *testing.T) {
	requireText(t, dumped(t, dump.Table, grewAndShrank()), `
inuse_space: +2.00 KiB
Rate: 1 (every allocation)
Note: Figures are differences between two profiles.
Note: Shares are of 4.00 KiB: what grew and what shrank, added up.

     flat   flat%  objects        cum    cum%  func
+3.00 KiB   75.0%       +1  +3.00 KiB   75.0%  main.grew
-1.00 KiB  -25.0%       -1  -1.00 KiB  -25.0%  main.shrank
      0 B    0.0%        0  +2.00 KiB   50.0%  main.main
`)
}

func TestTableSaysWhereToLookIfNothingLives(t *testing.T) {
	garbage := profiletest.Shop().Filter(func(e *stackcollect.Entry) bool { return e.LiveBytes() == 0 })
	requireContains(t, dumped(t, dump.Table, garbage), "Nothing is live. The value alloc_space shows the 4.00 MiB that was allocated.")
}

func TestTableColorsTheTopFive(t *testing.T) {
	colored := dumped(t, dump.Table, profiletest.Shop(), dump.Color())
	if strings.Count(colored, "\n\x1b[31m") != 5 || strings.Count(colored, "\x1b[0m\n") != 5 || !strings.HasSuffix(colored, "main.serve\n") {
		t.Errorf("got %q", colored)
	}
	requireText(t, strings.NewReplacer("\x1b[31m", "", "\x1b[0m", "").Replace(colored), dumped(t, dump.Table, profiletest.Shop()))
}
