package main

import (
	"context"
	"flag"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/internal/index/boundary"
	"github.com/allocprof/allocprof/stackcollect"
)

var topCommand = command{
	name:     "top",
	summary:  "list what holds or allocates the most memory",
	synopsis: "[-by KEY] [-value FIGURE] [-cum] [-n N] [-base OLD] FILE...",
	details: `FILE is a profile of any format that 'allocprof convert' reads, a directory of
them, an http or https URL, or - for standard input. Profiles of different
processes are added up. Of one process's snapshots, live memory is the last one's.`,
	example: `allocprof top heap.pb.gz
allocprof top -by stack -value alloc_space -n 5 heap.pb.gz
allocprof top -base before.pb.gz after.pb.gz`,
	setup: setupTop,
}

func setupTop(flags *flag.FlagSet) action {
	by := flags.String("by", string(stackcollect.ByFunction), "group by `KEY`: func, line, stack, package, type, tag, holder or label:NAME")
	cumulative := flags.Bool("cum", false, "rank by what a function and its callees allocated")
	rows := flags.Int("n", 20, "show `N` rows; 0 shows all")
	source := declareInputFlags(flags)
	return func(ctx context.Context, std streams, args []string) error {
		key, err := stackcollect.ParseKey(*by)
		if err != nil {
			return usageError{err}
		}
		if *rows < 0 {
			return usagef("-n must not be negative")
		}
		source.wantsHolders = key == stackcollect.ByHolder
		in, err := source.read(ctx, std, args)
		if err != nil {
			return err
		}
		p, err := in.heap()
		if err != nil {
			return err
		}
		opts := []dump.Option{dump.GroupBy(key), dump.ByValue(stackcollect.Value(in.value)), dump.Limit(*rows)}
		if *cumulative {
			opts = append(opts, dump.Cumulative())
		}
		if wantsColor(std.out) {
			opts = append(opts, dump.Color())
		}
		return boundary.Dump(dump.Table(std.out, opts...), p)
	}
}
