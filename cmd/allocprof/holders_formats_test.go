package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/testkit/profiletest"
	"github.com/allocprof/allocprof/stackcollect"
)

func TestHoldersSurviveFormats(t *testing.T) {
	want := profiletest.Held(100)
	for name, format := range map[string]func(io.Writer, ...dump.Option) dump.Dumper{"held.json": dump.JSON, "held.pb.gz": dump.Pprof} {
		var file, direct, table, stderr bytes.Buffer
		path := filepath.Join(t.TempDir(), name)
		if err := errors.Join(format(&file).Dump(want), os.WriteFile(path, file.Bytes(), 0o600), dump.Table(&direct, dump.GroupBy(stackcollect.ByHolder)).Dump(want)); err != nil {
			t.Fatal(err)
		}
		status := run(t.Context(), []string{"top", "-by", "holder", path}, streams{out: &table, err: &stderr})
		if status != 0 || table.String() != direct.String() {
			t.Errorf("%s: status %d, %s\n%s\nwant\n%s", name, status, &stderr, &table, &direct)
		}
	}
}
