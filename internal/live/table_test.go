package live

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode"
)

type replay struct {
	info Info
	rows []Row
}

func (r *replay) Info() Info { return r.info }

func (r *replay) Next(context.Context) (Row, error) {
	if len(r.rows) == 0 {
		return Row{}, io.EOF
	}
	row := r.rows[0]
	r.rows = r.rows[1:]
	return row, nil
}

// counts is a row's objects, of 8 bytes. Those under "" are in no group.
type counts map[string]int64

func printed(t *testing.T, info Info, layout Layout, rows ...counts) string {
	t.Helper()
	source := &replay{info: info}
	for i, objects := range rows {
		row := Row{Time: time.Date(2026, 1, 2, 10, 0, i, 0, time.Local), Groups: map[string]Amount{}}
		for name, n := range objects {
			row.Total = Amount{row.Total.Objects + n, row.Total.Bytes + 8*n}
			row.Groups[name] = Amount{n, 8 * n}
		}
		delete(row.Groups, "")
		source.rows = append(source.rows, row)
	}
	var out strings.Builder
	if err := Print(t.Context(), &out, source, layout, 0); err != nil {
		t.Fatal(err)
	}
	checkRows(t, out.String())
	return out.String()
}

// checkRows checks that each row lines up with its header and adds up.
func checkRows(t *testing.T, table string) {
	t.Helper()
	var header string
	for line := range strings.SplitSeq(strings.TrimSuffix(table, "\n"), "\n") {
		if strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("a control character is in %q", line)
		}
		if strings.HasPrefix(line, "#") {
			continue
		} else if strings.HasPrefix(line, "TIME") {
			header = line
			continue
		}
		var sum, last int64
		for _, field := range strings.Fields(line)[1:] {
			n, err := strconv.ParseInt(field, 10, 64)
			if err != nil || n < 0 {
				t.Fatalf("bad figure in %q", line)
			}
			sum, last = sum+last, n
		}
		if sum != last || widthOf(line) != widthOf(header) {
			t.Fatalf("the row does not add up, or line up:\n%s\n%s", header, line)
		}
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want[1:] {
		t.Errorf("got:\n%swant:%s", got, want)
	}
}

func TestHeaderRepeatsOnlyWhenColumnsChange(t *testing.T) {
	expect(t, printed(t, sampleInfo, Layout{Columns: 2},
		counts{"main.A": 100, "[]uint8": 50, "string": 48, "": 2},
		counts{"main.A": 100, "[]uint8": 48, "string": 52},
		counts{},
		counts{"main.A": 100, "main.B": 900},
		counts{"main.A": 100, "main.B": 12345678},
	), `
# Objects allocated in each 1s, by type.
TIME      main.A  []uint8   OTHER   TOTAL
10:00:00     100       50      50     200
10:00:01     100       48      52     200
10:00:02       0        0       0       0
TIME      main.B  main.A   OTHER   TOTAL
10:00:03     900     100       0    1000
TIME         main.B  main.A   OTHER      TOTAL
10:00:04   12345678     100       0   12345778
`)
}

func TestFixedColumnsOfBytesOnThePlainBuild(t *testing.T) {
	info := Info{Engine: "plain", Rate: 4096, By: "tag", Interval: 500 * time.Millisecond}
	expect(t, printed(t, info, Layout{Bytes: true, Only: []string{"absent", "a\x1b"}}, counts{"a\x1b": 1, "b": 900}, counts{"b": 9}), `
# Bytes allocated in each 500ms, by tag, estimated from a sample every 4.00 KiB.
# Plain build: figures lag to the last collection, and are 0 between collections.
# Nothing named absent has been seen yet. Names are spelt as in allocprof top, such as b.
TIME          absent   a\x1b   OTHER   TOTAL
10:00:00.000       0       8    7200    7208
10:00:01.000       0       0      72      72
`)
}

func TestAFixedColumnThatIsNeverSeen(t *testing.T) {
	row := counts{"[]byte": 3, "main.Order": 2}
	expect(t, printed(t, sampleInfo, Layout{Only: []string{"[]uint8", "order", "[]byte"}}, counts{}, row, row), `
# Objects allocated in each 1s, by type.
TIME      []uint8   order  []byte   OTHER   TOTAL
10:00:00        0       0       0       0       0
# Nothing named []uint8 has been seen yet. Did you mean []byte?
# Nothing named order has been seen yet. Did you mean main.Order?
10:00:01        0       0       3       2       5
10:00:02        0       0       3       2       5
`)
}

func TestANarrowTerminal(t *testing.T) {
	names := []string{"map[string]*billing.Invoice", "map[int32]*shipping.Invoice", "left out"}
	expect(t, printed(t, sampleInfo, Layout{Only: names, Width: func() int { return 56 }}, counts{names[0]: 1, names[1]: 2, names[2]: 4}), `
# Objects allocated in each 1s, by type.
# map…g.Invoice is map[string]*billing.Invoice
# map…g.Invoice#2 is map[int32]*shipping.Invoice
# No room, so counted in OTHER: left out
TIME      map…g.Invoice  map…g.Invoice#2   OTHER   TOTAL
10:00:00              1                2       4       7
`)
}

func TestResizingRefitsTheColumns(t *testing.T) {
	out := &strings.Builder{}
	width := 80
	table := newTable(out, sampleInfo, Layout{Width: func() int { return width }})
	for _, width = range []int{80, 34, 80} {
		if err := table.write(sampleRows[0]); err != nil {
			t.Fatal(err)
		}
	}
	if got := out.String(); strings.Count(got, "TIME") != 3 || strings.Count(got, "<-chan int") != 2 {
		t.Errorf("got:\n%s", got)
	}
}

func TestRandomTablesFitAndAddUp(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := make([]counts, 20)
		for i := range rows {
			rows[i] = counts{}
			for range random.IntN(12) {
				n := random.IntN(15)
				rows[i][strings.Repeat([]string{"a", "型 ", "\t"}[n%3], 3*n)] = random.Int64N(1 << random.IntN(30))
			}
		}
		width := 40 + random.IntN(100)
		for line := range strings.Lines(printed(t, sampleInfo, Layout{Columns: random.IntN(9), Width: func() int { return width }}, rows...)) {
			if widthOf(line)-1 > width {
				t.Fatalf("seed %d: wider than %d: %s", seed, width, line)
			}
		}
	}
}

func TestNoiseBringsNoHeader(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	rows := make([]counts, 60)
	for i := range rows {
		rows[i] = counts{}
		for kind := range 20 {
			rows[i][fmt.Sprint("T", kind)] = 900 + random.Int64N(200)
		}
	}
	if headers := strings.Count(printed(t, sampleInfo, Layout{}, rows...), "TIME"); headers != 1 {
		t.Errorf("%d headers", headers)
	}
}

func TestOneCoarseSampleBringsNoHeader(t *testing.T) {
	coarse := sampleInfo
	coarse.Rate = 512 << 10
	rows := []counts{{"a": 32768, "": 90_000}, {"b": 65536, "": 90_000}, {"c": 32768, "": 90_000}}
	for info, want := range map[Info]int{sampleInfo: 2, coarse: 1} {
		if table := printed(t, info, Layout{Columns: 1}, rows...); strings.Count(table, "TIME") != want {
			t.Errorf("want %d headers:\n%s", want, table)
		}
	}
}
