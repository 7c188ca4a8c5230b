package index

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

const mib = 1 << 20

func withAccount(start, end Account) *Index {
	x := NewBuilder(0).Index()
	start.RSS, end.RSS = start.Size(), end.Size()
	x.Process = Process{ID: 1, Start: start, End: end}
	return x
}

func TestTheNoteNamesThePart(t *testing.T) {
	small := Account{Files: 4 * mib}
	for name, c := range map[string]struct {
		start, end Account
		binary     string
		want       []string // a piece of each caveat
	}{
		"small process":     {small, Account{Files: 20 * mib, Runtime: 20 * mib}, "", nil},
		"listed":            {small, Account{Live: 100 * mib, Free: 90 * mib, ListedHeap: 100 * mib}, "", nil},
		"listed as recent":  {small, Account{Recent: 100 * mib, ListedHeap: 100 * mib}, "", nil},
		"C":                 {small, Account{Files: 4 * mib, Outside: 199 * mib}, "a.test", []string{"growth of 199 MiB: 199 MiB is outside Go"}},
		"listed C":          {small, Account{Outside: 199 * mib, ListedOutside: 190 * mib}, "", nil},
		"stacks":            {small, Account{Stacks: 187 * mib, NotResident: 40 * mib, Goroutines: 3000}, "", []string{"187 MiB is goroutine stacks, of 3,000"}},
		"fragments":         {small, Account{Live: 3 * mib, Unused: 180 * mib, ListedHeap: 3 * mib}, "", []string{"180 MiB is unused room"}},
		"sparse":            {small, Account{Unused: 180 * mib, NotResident: 80 * mib}, "", []string{"Not all of that part is resident"}},
		"older":             {Account{Live: 500 * mib}, Account{Live: 501 * mib, ListedHeap: mib}, "", []string{"process's 501 MiB: 500 MiB is live heap from before"}},
		"older, in a test":  {Account{Live: 500 * mib}, Account{Live: 500 * mib}, "/tmp/a.test", nil},
		"growth goes first": {Account{Recent: 500 * mib}, Account{Live: 500 * mib, Outside: 50 * mib}, "", []string{"50.0 MiB is outside Go"}},
		"never written":     {small, Account{Live: 1024 * mib, NotResident: 1020 * mib, ListedHeap: 1024 * mib}, "", []string{"1020 MiB was allocated but never written"}},
		"C beside that": {small, Account{Live: 1024 * mib, NotResident: 1020 * mib, ListedHeap: 1024 * mib, Outside: 99 * mib}, "",
			[]string{"99.0 MiB is outside Go", "never written"}},
	} {
		x := withAccount(c.start, c.end)
		x.Mappings = []Mapping{{File: c.binary}}
		got := x.Caveats()
		if len(got) != len(c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
			continue
		}
		for i, want := range c.want {
			if !strings.Contains(got[i], want) {
				t.Errorf("%s: got %q, want %q", name, got[i], want)
			}
		}
	}
}

func TestQueriesAndTheAccount(t *testing.T) {
	at := func(second int, start, end int64) *Index {
		x := withAccount(Account{Outside: start}, Account{Outside: end})
		x.Start, x.Duration = time.Unix(int64(second), 0), time.Second
		return x
	}
	early, late, stranger, none := at(1, 10, 20), at(2, 20, 30), at(2, 40, 50), NewBuilder(0).Index()
	stranger.Process.ID++
	for name, c := range map[string]struct {
		x          *Index
		start, end int64
	}{
		"top":                   {late.Top(1, InuseSpace), 20, 30},
		"filter":                {late.Derive(func(RowID) bool { return false }, nil), 20, 30},
		"merge of one":          {Merge(late), 20, 30},
		"merge":                 {Merge(early, late), 10, 30},
		"merge, reversed":       {Merge(late, early), 10, 30},
		"merge of processes":    {Merge(early, stranger, late), 0, 0},
		"merge with no account": {Merge(none, late), 0, 0},
		"diff":                  {Diff(late, early), 20, 30},
		"diff of processes":     {Diff(stranger, early), 20, 50},
		"diff with no account":  {Diff(late, none), 0, 0},
		"diff of nil":           {Diff(nil, late), 0, 0},
	} {
		if p := c.x.Process; p.Start.RSS != c.start || p.End.RSS != c.end {
			t.Errorf("%s: from %d to %d, want from %d to %d", name, p.Start.RSS, p.End.RSS, c.start, c.end)
		}
	}
}

func TestEveryFigureHasAName(t *testing.T) {
	var a Account
	for i, figure := range a.Figures() {
		*figure.Value = int64(i + 1)
	}
	for field, value := range reflect.ValueOf(a).Fields() {
		if value.IsZero() {
			t.Errorf("Figures lacks %s", field.Name)
		}
	}
}
