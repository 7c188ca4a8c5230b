package dump_test

// These parts of TestReportInABrowser are about finding one's way in the page.

import (
	"fmt"
	"strings"

	"github.com/allocprof/allocprof/internal/testkit/browsertest"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

const checkedRadios = `Array.from(document.querySelectorAll("div:not([hidden]) > label > :checked"), ({value}) => value)`

func testAddress(r reportPage) {
	r.show(profiletest.Shop())
	r.Want("location.hash", "")
	r.choose("measures", "peak")
	r.choose("groupings", "Stack")
	r.Navigate("about:blank")
	r.Back()
	r.Want(checkedRadios, "peak,space,callers,Stack")
	r.WantText("#status", "all: 2.03 MiB, 100.0% of all")
	r.WantText("th[aria-sort]", "Peak")
	r.WantText("th.name", "Stack")

	r.choose("measures", "alloc")
	r.choose("groupings", "Label")
	r.Click("tbody tr:nth-child(2) button")
	r.choose("directions", "allocations")
	r.Mouse(middleOf("main.newOrder"), "mousePressed", "mouseReleased")
	r.Click("th [name=name]")
	r.Click("th [name=name]")
	r.Press("/")
	r.TypeText("a&b #c")
	const fragment = "#value=alloc_space&first=allocations&by=Label&sort=-name&search=a%26b+%23c&keep=Label+route%3A+%2Forders&zoom=type+main.Order&zoom=main.newOrder"
	r.Want("location.hash", fragment)
	const view = `[document.querySelector("main").innerText, byID("search").value, ` + checkedRadios + `]`
	before, link := r.Eval(view), r.Eval("location.href")
	r.Navigate("about:blank")
	r.Navigate(link)
	r.Want(view, before)

	// Back undoes a zoom.
	r.show(profiletest.Shop())
	r.Mouse(middleOf("main.serve"), "mousePressed", "mouseReleased")
	r.WantText("#filters", "Zoom: main.serve×")
	r.Eval(afterHashChange("history.back()"))
	r.WantText("#filters", "")

	// A link may come from another profile.
	r.Eval(afterHashChange(`location.hash = "value=recent_space&by=__proto__&label=x&sort=-x&zoom=main.main&zoom=gone&%"`))
	r.Want(checkedRadios, "inuse,space,callers,Function")
	r.WantText("#filters", "Zoom: main.main×")
	r.Eval(afterHashChange(`location.hash = "keep=Tag: gone"`))
	r.WantText("#filters", "Tag: gone×")
	r.WantText("#row-count", "0 rows")
}

func afterHashChange(statement string) string {
	return `new Promise((done) => { addEventListener("hashchange", done, {once: true}); ` + statement + ` })`
}

func testExactFunction(r reportPage) {
	tagged := profiletest.Live(512, "main.other", "main.main")
	tagged.Tag = "main.login"
	r.show(profiletest.Of(
		profiletest.Live(4096, "main.login", "main.main"), profiletest.Live(1024, "main.hash", "main.login", "main.main"),
		profiletest.Live(2048, "main.loginAudit", "main.main"), profiletest.Live(512, "main.Login", "main.main"), tagged,
	))
	r.Click("tbody button")
	r.Want(`byID("search").value`, "func:main.login")
	r.WantText("#matches", "5.00 KiB (62.5%) in 2 stacks")
	r.WantText("#row-count", "1 row")
	r.wantMarked("main.login", 100)
	r.wantMarked("main.loginAudit", 0)
}

// wantMarked checks what percentage of a box's width the canvas has underlined, rounded up to 5.
func (r reportPage) wantMarked(name string, percent int) {
	r.T.Helper()
	r.Want(`(({node, x, width}) => {
		const pixels = new Uint32Array(flame.canvas.getContext("2d").getImageData(x, (node.row + 1) * rowHeight - 3, width, 1).data.buffer);
		return 5 * Math.ceil(20 * pixels.filter((pixel) => pixel === 0xff8f12a8).length / width);
	})(`+boxNamed(name)+")", fmt.Sprint(percent))
}

func testMatchesAreMarked(r reportPage) {
	r.show(profiletest.Shop())
	r.Press("/")
	r.TypeText("acme")
	r.wantMarked("all", 85) // 82 KiB of 100
	r.wantMarked("main.mapArena", 100)
	r.wantMarked("(cut)", 0)
	r.Press("Enter")
	r.WantText("#filters", "Zoom: main.Order×")
	r.Press("Escape")
	r.TypeText("export")
	r.WantText("#matches", "1 stack found, with nothing under Live")
	r.Want(`byID("jumps").hidden`, "true")

	r.show(profiletest.Of(
		profiletest.Live(1<<30, "main.big", "main.a", "main.main"), profiletest.Live(1<<30, "main.big", "main.b", "main.main"),
		profiletest.Live(64, "main.leaf", "main.small", "main.b", "main.main"), profiletest.Live(32, "main.small", "main.main"),
	))
	r.Press("/")
	r.TypeText("small")
	r.Want(boxNamed("main.small"), "undefined")
	r.wantMarked("main.b", 5)
	r.wantMarked("main.a", 0)
	for _, step := range []struct {
		button, position string
		row              int
	}{{"next", "1 of 2", 3}, {"next", "2 of 2", 2}, {"next", "1 of 2", 3}, {"previous", "2 of 2", 2}} {
		r.Click("#" + step.button)
		r.WantText("#position", step.position)
		r.wantFlame(step.row, "main.small 100")
	}
}

func testShowMoreByKeyboard(r reportPage) {
	var entries []stackcollect.Entry
	for i := range 300 {
		entries = append(entries, profiletest.Live(int64(1000-i), fmt.Sprint("f", i)))
	}
	r.show(profiletest.Of(entries...))
	r.Eval(`byID("more").focus()`)
	r.Press("Enter")
	r.Want("document.activeElement.textContent", "f25")
	r.Press("Tab")
	r.Want("document.activeElement.textContent", "f26")
	r.Click("#more") // which is the last time, and hides the button
	r.Want("document.activeElement.textContent", "f225")
}

func testNarrowScreen(r reportPage) {
	r.Call("Emulation.setDeviceMetricsOverride", browsertest.Params{"width": 375, "height": 2000, "deviceScaleFactor": 1, "mobile": false}, nil)
	defer r.Call("Emulation.clearDeviceMetricsOverride", nil, nil)
	// Text is cut off if it runs past the screen, or past any element that it is in.
	const cutOff = `(() => {
		const cut = [], texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), range = new Range();
		while (texts.nextNode()) {
			range.selectNode(texts.currentNode);
			const {right, width} = range.getBoundingClientRect();
			for (let box = texts.currentNode.parentElement; box && width; box = box.parentElement) {
				if (box.clientWidth && right > box.getBoundingClientRect().right + 1) cut.push(texts.currentNode.data);
			}
		}
		return [...new Set(cut), document.documentElement.scrollWidth <= 375];
	})()`
	p := profiletest.Shop()
	long := "example.com/shop/internal/" + strings.Repeat("storage", 6) + ".(*Cache[go.shape.string]).Insert"
	p.Entries[0].Stack[0].Function = long
	r.show(p)
	r.Mouse(middleOf(long), "mousePressed", "mouseReleased")
	for _, grouping := range []string{"Function", "Label", "Stack"} {
		r.choose("groupings", grouping)
		r.Want(cutOff, "true")
	}
	r.Click("tbody button")
	r.Want(cutOff, "true")
	r.choose("groupings", "Function")
	r.choose("measures", "peak")
	r.Want(`document.querySelector("tbody tr").innerText.split(/\s+/)`, long+",31.2,KiB,31.2,KiB")
}
