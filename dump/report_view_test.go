package dump_test

// These parts of TestReportInABrowser are about finding one's way in the page.

import (
	"fmt"
	"strings"

	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

const checkedRadios = `Array.from(document.querySelectorAll("div:not([hidden]) > label > :checked"), ({value}) => value)`

func testAddress(r reportPage) {
	r.show(profiletest.Shop())
	r.want("location.hash", "")
	r.choose("measures", "peak")
	r.choose("groupings", "Stack")
	r.navigate("about:blank")
	r.back()
	r.want(checkedRadios, "peak,space,callers,Stack")
	r.wantText("#status", "all: 2.03 MiB, 100.0% of all")
	r.wantText("th[aria-sort]", "Peak")
	r.wantText("th.name", "Stack")

	r.choose("measures", "alloc")
	r.choose("groupings", "Label")
	r.click("tbody tr:nth-child(2) button")
	r.choose("directions", "allocations")
	r.mouse(middleOf("main.newOrder"), "mousePressed", "mouseReleased")
	r.click("th [name=name]")
	r.click("th [name=name]")
	r.press("/")
	r.typeText("a&b #c")
	const fragment = "#value=alloc_space&first=allocations&by=Label&sort=-name&search=a%26b+%23c&keep=Label+route%3A+%2Forders&zoom=type+main.Order&zoom=main.newOrder"
	r.want("location.hash", fragment)
	const view = `[document.querySelector("main").innerText, byID("search").value, ` + checkedRadios + `]`
	before, link := r.eval(view), r.eval("location.href")
	r.navigate("about:blank")
	r.navigate(link)
	r.want(view, before)

	// Back undoes a zoom.
	r.show(profiletest.Shop())
	r.mouse(middleOf("main.serve"), "mousePressed", "mouseReleased")
	r.wantText("#filters", "Zoom: main.serve×")
	r.eval(afterHashChange("history.back()"))
	r.wantText("#filters", "")

	// A link may come from another profile.
	r.eval(afterHashChange(`location.hash = "value=recent_space&by=__proto__&label=x&sort=-x&zoom=main.main&zoom=gone&%"`))
	r.want(checkedRadios, "inuse,space,callers,Function")
	r.wantText("#filters", "Zoom: main.main×")
	r.eval(afterHashChange(`location.hash = "keep=Tag: gone"`))
	r.wantText("#filters", "Tag: gone×")
	r.wantText("#row-count", "0 rows")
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
	r.click("tbody button")
	r.want(`byID("search").value`, "func:main.login")
	r.wantText("#matches", "5.00 KiB (62.5%) in 2 stacks")
	r.wantText("#row-count", "1 row")
	r.wantMarked("main.login", 100)
	r.wantMarked("main.loginAudit", 0)
}

// wantMarked checks what percentage of a box's width the canvas has underlined, rounded up to 5.
func (r reportPage) wantMarked(name string, percent int) {
	r.t.Helper()
	r.want(`(({node, x, width}) => {
		const pixels = new Uint32Array(flame.canvas.getContext("2d").getImageData(x, (node.row + 1) * rowHeight - 3, width, 1).data.buffer);
		return 5 * Math.ceil(20 * pixels.filter((pixel) => pixel === 0xff8f12a8).length / width);
	})(`+boxNamed(name)+")", fmt.Sprint(percent))
}

func testMatchesAreMarked(r reportPage) {
	r.show(profiletest.Shop())
	r.press("/")
	r.typeText("acme")
	r.wantMarked("all", 85) // 82 KiB of 100
	r.wantMarked("main.mapArena", 100)
	r.wantMarked("(cut)", 0)
	r.press("Enter")
	r.wantText("#filters", "Zoom: main.Order×")
	r.press("Escape")
	r.typeText("export")
	r.wantText("#matches", "1 stack found, with nothing under Live")
	r.want(`byID("jumps").hidden`, "true")

	r.show(profiletest.Of(
		profiletest.Live(1<<30, "main.big", "main.a", "main.main"), profiletest.Live(1<<30, "main.big", "main.b", "main.main"),
		profiletest.Live(64, "main.leaf", "main.small", "main.b", "main.main"), profiletest.Live(32, "main.small", "main.main"),
	))
	r.press("/")
	r.typeText("small")
	r.want(boxNamed("main.small"), "undefined")
	r.wantMarked("main.b", 5)
	r.wantMarked("main.a", 0)
	for _, step := range []struct {
		button, position string
		row              int
	}{{"next", "1 of 2", 3}, {"next", "2 of 2", 2}, {"next", "1 of 2", 3}, {"previous", "2 of 2", 2}} {
		r.click("#" + step.button)
		r.wantText("#position", step.position)
		r.wantFlame(step.row, "main.small 100")
	}
}

func testShowMoreByKeyboard(r reportPage) {
	var entries []stackcollect.Entry
	for i := range 300 {
		entries = append(entries, profiletest.Live(int64(1000-i), fmt.Sprint("f", i)))
	}
	r.show(profiletest.Of(entries...))
	r.eval(`byID("more").focus()`)
	r.press("Enter")
	r.want("document.activeElement.textContent", "f25")
	r.press("Tab")
	r.want("document.activeElement.textContent", "f26")
	r.click("#more") // which is the last time, and hides the button
	r.want("document.activeElement.textContent", "f225")
}

func testNarrowScreen(r reportPage) {
	r.call("Emulation.setDeviceMetricsOverride", params{"width": 375, "height": 2000, "deviceScaleFactor": 1, "mobile": false}, nil)
	defer r.call("Emulation.clearDeviceMetricsOverride", nil, nil)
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
	r.mouse(middleOf(long), "mousePressed", "mouseReleased")
	for _, grouping := range []string{"Function", "Label", "Stack"} {
		r.choose("groupings", grouping)
		r.want(cutOff, "true")
	}
	r.click("tbody button")
	r.want(cutOff, "true")
	r.choose("groupings", "Function")
	r.choose("measures", "peak")
	r.want(`document.querySelector("tbody tr").innerText.split(/\s+/)`, long+",31.2,KiB,31.2,KiB")
}
