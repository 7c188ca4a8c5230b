package dump_test

import (
	"fmt"
	"strings"

	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

// These parts of TestReportInABrowser are about the graph of holders.

func (r reportPage) wantHolders(row int, want string) {
	r.T.Helper()
	r.Want(fmt.Sprintf(`holders.flame.rows[%d].map(({node}) => node.name + " " + node.total).join("|")`, row), want)
}

func testHolders(r reportPage) {
	click := func(point string) { r.Mouse(point, "mousePressed", "mouseReleased") }
	holderBox := func(name string) string { return strings.ReplaceAll(middleOf(name), "flame.", "holders.flame.") }
	r.show(profiletest.Shop())
	r.Want(`byID("holders").hidden`, "true")

	r.show(profiletest.Held(100))
	r.wantHolders(1, "main.server 110752|goroutines at shop.go:97 40960")
	r.wantHolders(4, ".body 51200|.header 51200")
	r.wantColumn("name", "main.server.cache[key] (100 entries)", "20 goroutines at shop.go:97: body (chan send)", "main.server.log")
	r.wantColumn("only", "50.2 KiB", "40.0 KiB", "8.00 KiB")

	click(holderBox("body"))
	r.wantFlame(1, "main.read 100")
	r.WantText("#holders-status", "goroutines at shop.go:97: body: 40.0 KiB, 27.0% of all")
	r.WantMention("#filters", "Held by: goroutines at shop.go:97: body")
	r.Eval(afterHashChange("history.back()"))
	r.wantHolders(1, "main.server 110752|goroutines at shop.go:97 40960")

	r.Eval(`byID("viewport").scrollIntoView()`)
	click(middleOf("main.fetch"))
	r.wantHolders(1, "main.server 102400")
	r.Want(`holders.flame.describe(holders.flame.rows[2][0].node).slice(2).join("|")`, "50.0 KiB only here: no other path reaches it|100 entries")

	r.Press("Escape", "/")
	r.TypeText(".log")
	r.WantText("#matches", "8.00 KiB (5.4%) in 1 stack")

	sampled := profiletest.Held(100)
	sampled.Rate, sampled.Entries[0].Sampling = 4096, stackcollect.Sampling{Samples: 12, AllocVariance: 1e8, LiveVariance: 1e8}
	r.show(sampled)
	r.WantText("#total-inuse", "148 KiB231 objects")
	r.WantText("#total-free", "–not in this profile")
	r.WantText("#holders-status", "all: 148 KiB, 100.0% of all")
	r.wantColumn("inuse", "100 KiB", "40.0 KiB", "8.00 KiB")
	r.Eval(`byID("viewport").scrollIntoView()`)
	click(middleOf("main.fetch"))
	r.WantMention("#holders-status", "±")

	hostile := profiletest.Held(1)
	hostile.Entries[0].Holder = []stackcollect.Step{{Text: profiletest.Hostile, Note: profiletest.Hostile}}
	r.show(hostile)
	r.wantColumn("name", profiletest.Hostile+" ("+profiletest.Hostile+")")
	r.Want(`document.querySelector("b")`, "null")
}
