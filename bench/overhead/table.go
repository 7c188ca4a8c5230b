package main

import (
	"fmt"
	"slices"
	"strings"
)

// table is rows of cells, the first of them the heading.
type table [][]string

// columns pairs each variant with what it is compared with.
var columns = [][2]string{
	{"hooked-idle", "none"}, {"recording", "none"}, {"hooked-4096", "none"}, {"hooked-1", "none"}, {"recording-1", "none"},
	{"plain-4096", "none"}, {"pprof-4096", "none"}, {"pprof-1", "none"},
	{"plain-4096", "pprof-4096"}, {"plain-1", "pprof-1"},
}

func costTable() table {
	heading := []string{"workload"}
	for _, c := range columns {
		heading = append(heading, strings.TrimSuffix(c[0]+" / "+c[1], " / none"))
	}
	return table{heading}
}

func (t *table) addCosts(workload string, s samples) {
	row := []string{workload}
	for _, c := range columns {
		row = append(row, s.ratio(c[0], c[1]))
	}
	*t = append(*t, row)
}

func (s samples) ratio(variant, base string) string {
	ratios := slices.Clone(s[variant][:min(len(s[variant]), len(s[base]))])
	for i := range ratios {
		ratios[i] /= s[base][i]
	}
	slices.Sort(ratios)
	switch n := len(ratios); n {
	case 0:
		return "-"
	case 1:
		return fmt.Sprintf("%.3f", ratios[0])
	default:
		return fmt.Sprintf("%.2f ±%.2f", (ratios[n/2]+ratios[(n-1)/2])/2, (ratios[n-1-n/4]-ratios[n/4])/2)
	}
}

// print writes Markdown, if there is more than the heading.
func (t table) print() {
	if len(t) < 2 {
		return
	}
	fmt.Println()
	for i, row := range t {
		fmt.Println("|", strings.Join(row, " | "), "|")
		if i == 0 {
			fmt.Println(strings.Repeat("|---", len(row)) + "|")
		}
	}
}
