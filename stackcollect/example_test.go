package stackcollect_test

import (
	"fmt"
	"runtime"

	"github.com/allocprof/allocprof/stackcollect"
)

// shopProfile stands in for a profile from sampler.Session.Stop.
func shopProfile(orders int64) *stackcollect.Profile {
	functions := []string{"main.main", "shop.newOrder", "shop.render"}
	c := new(stackcollect.Collector)
	add := func(function uintptr, typ, tenant string, seen stackcollect.Observed) {
		labels := map[string]string{"tenant": tenant}
		c.Add(stackcollect.Site{Stack: []uintptr{function, 0}, Type: typ, Tag: tenant, Labels: labels}, seen.Estimate())
	}
	add(1, "shop.Order", "acme", stackcollect.Observed{Size: 64, Allocs: orders})
	add(1, "shop.Order", "globex", stackcollect.Observed{Size: 64, Allocs: 10})
	add(2, "[]byte", "acme", stackcollect.Observed{Size: 1024, Allocs: 50, Frees: 49})
	return c.Profile(func(pc uintptr) stackcollect.Frame { return stackcollect.Frame{Function: functions[pc]} })
}

func ExampleCollector() {
	var c stackcollect.Collector
	var pcs [32]uintptr
	stack := pcs[:runtime.Callers(1, pcs[:])]

	id := c.Alloc(stack, "cache", 4096)
	c.Alloc(stack, "cache", 1024)
	c.Free(id, 4096)

	e := c.Profile(nil).Entries[0]
	fmt.Println(e.Tag, e.Allocs, e.Frees, e.LiveObjects(), e.LiveBytes())
	// Output: cache 2 1 1 1024
}

func ExampleCollector_Each() {
	var c stackcollect.Collector
	c.AllocAt(stackcollect.Site{Type: "page", OffHeap: true}, 4096)
	c.Each(func(site stackcollect.Site, sum stackcollect.Sum) { fmt.Println(site.Type, sum.AllocBytes) })
	// Output: page 4096
}

func ExampleCollector_Clear() {
	var c stackcollect.Collector
	id := c.Alloc(nil, "", 64)
	c.Clear()
	c.Free(id, 64) // ignored
	fmt.Printf("%+v\n", c.Profile(nil).Total)
	// Output: {Allocs:0 Frees:0 AllocBytes:0 FreeBytes:0}
}

func ExampleCallerFrame() {
	var pc [1]uintptr
	runtime.Callers(1, pc[:])
	fmt.Println(stackcollect.CallerFrame(pc[0]).Name())
	// Output: github.com/allocprof/allocprof/stackcollect_test.ExampleCallerFrame
}

func ExampleObserved_Estimate() {
	sum := stackcollect.Observed{Size: 48, Rate: 4096, Allocs: 100, Frees: 75}.Estimate()
	fmt.Printf("allocated %d ± %.0f bytes\n", sum.AllocBytes, sum.Sampling.AllocError())
	fmt.Printf("live %d ± %.0f bytes\n", sum.LiveBytes(), sum.Sampling.LiveError())
	// Output:
	// allocated 412005 ± 40960 bytes
	// live 103001 ± 20480 bytes
}

func ExampleProfile_Top() {
	top := shopProfile(100).Top(1, stackcollect.AllocSpace)
	fmt.Println(top.Entries[0].Stack[0].Function, top.Entries[0].AllocBytes, "of", top.Total.AllocBytes)
	fmt.Println(top.Omitted, "entries left out")
	// Output:
	// shop.render 51200 of 58240
	// 2 entries left out
}

func ExampleProfile_Sort() {
	p := shopProfile(100).Top(0, stackcollect.AllocSpace)
	p.Sort()
	fmt.Println(p.Entries[0].Type, p.Entries[0].LiveBytes())
	// Output: shop.Order 6400
}

func ExampleProfile_Filter() {
	acme := shopProfile(100).Filter(func(e *stackcollect.Entry) bool { return e.Tag == "acme" })
	fmt.Println(acme.Total.LiveBytes())
	// Output: 7424
}

func ExampleProfile_Group() {
	for _, g := range shopProfile(100).Group(stackcollect.ByType) {
		fmt.Println(g.Name, g.Flat.LiveBytes())
	}
	// Output:
	// shop.Order 7040
	// []byte 1024
}

func ExampleByLabel() {
	for _, g := range shopProfile(100).Group(stackcollect.ByLabel("tenant")).Top(1, stackcollect.AllocObjects) {
		fmt.Println(g.Name, g.Flat.Allocs)
	}
	// Output: acme 150
}

func ExampleGroups_TopCum() {
	for _, g := range shopProfile(100).Group(stackcollect.ByFunction).TopCum(2, stackcollect.InuseSpace) {
		fmt.Println(g.Name, g.Flat.LiveBytes(), g.Cum.LiveBytes())
	}
	// Output:
	// main.main 0 8064
	// shop.newOrder 7040 7040
}

func ExampleProfile_Diff() {
	before, after := shopProfile(100), shopProfile(130)
	for _, e := range after.Diff(before).Entries {
		fmt.Printf("%s for %s: %+d bytes\n", e.Type, e.Tag, e.LiveBytes())
	}
	// Output: shop.Order for acme: +1920 bytes
}

func ExampleMerge() {
	fleet := stackcollect.Merge(shopProfile(100), shopProfile(130))
	fmt.Println(len(fleet.Entries), fleet.Entries[0].Allocs)
	// Output: 3 230
}

func ExampleProfile_Caveats() {
	p := shopProfile(130).Diff(shopProfile(100))
	fmt.Println(p.Caveats())
	// Output: [Figures are differences between two profiles.]
}

func ExampleParseKey() {
	key, _ := stackcollect.ParseKey("package")
	fmt.Println(shopProfile(100).Group(key)[0].Name)
	// Output: shop
}

func ExampleParseValue() {
	value, _ := stackcollect.ParseValue("inuse_objects")
	fmt.Println(value, value.IsBytes(), value.Of(shopProfile(100).Entries[0].Sum()))
	// Output: inuse_objects false 100
}

func ExampleSum_Add() {
	var orders stackcollect.Sum
	for _, e := range shopProfile(100).Entries {
		if e.Type == "shop.Order" {
			orders.Add(e.Sum())
		}
	}
	fmt.Println(orders.Allocs)
	// Output: 110
}

func ExampleLifetimes() {
	ages := stackcollect.Lifetimes{Freed: [stackcollect.LifetimeBuckets]int64{0: 90, 3: 10}, AgeSum: 50}
	for bucket, freed := range ages.Freed {
		if freed > 0 {
			fmt.Println(freed, "survived", stackcollect.LifetimeLabel(bucket), "collections")
		}
	}
	fmt.Println("mean", ages.MeanAge())
	// Output:
	// 90 survived 0 collections
	// 10 survived 4-7 collections
	// mean 0.5
}
