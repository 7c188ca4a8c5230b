package dump_test

import (
	"io"
	"strings"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

func written(t *testing.T, format func(io.Writer, ...dump.Option) dump.Dumper, p *stackcollect.Profile, opts ...dump.Option) string {
	t.Helper()
	var out strings.Builder
	if err := format(&out, opts...).Dump(p); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTableByHolder(t *testing.T) {
	for _, c := range []struct {
		p    *stackcollect.Profile
		want string
	}{
		{profiletest.Held(100), `
    held  only here  objects  held by                                        allocated at
 100 KiB   50.2 KiB      210  main.server.cache[key] (100 entries)           main.fetch shop.go:11
40.0 KiB   40.0 KiB       20  20 goroutines at shop.go:97: body (chan send)  main.read shop.go:10
8.00 KiB   8.00 KiB        1  main.server.log                                (not sampled) []byte
`},
		{profiletest.Held(140).Diff(profiletest.Held(100)), `
     held  only here  objects  held by                               allocated at
+40.0 KiB  +20.0 KiB      +80  main.server.cache[key] (140 entries)  main.fetch shop.go:11
`},
	} {
		if got := written(t, dump.Table, c.p, dump.GroupBy(stackcollect.ByHolder)); !strings.HasSuffix(got, c.want) {
			t.Errorf("got\n%s\nwant it to end with%s", got, c.want)
		}
	}
	err := dump.Table(io.Discard, dump.GroupBy(stackcollect.ByHolder)).Dump(profiletest.Shop())
	if err == nil || !strings.Contains(err.Error(), "holders.Find") {
		t.Errorf("a profile without holders gives %v", err)
	}
}

func TestFoldedStartsWithTheHolder(t *testing.T) {
	p := profiletest.Held(100)
	if got, want := written(t, dump.Folded, p), "main.server;.cache;[key];.body;main.fetch;io.ReadAll 51200\n"; !strings.Contains(got, want) {
		t.Errorf("got\n%swant the line %s", got, want)
	}
	if got, want := written(t, dump.Folded, p, dump.GroupBy(stackcollect.ByHolder)), "goroutines at shop.go:97;body 40960\n"; !strings.Contains(got, want) {
		t.Errorf("got\n%swant the line %s", got, want)
	}
}
