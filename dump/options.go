package dump

import (
	"errors"
	"fmt"

	"github.com/allocprof/allocprof/internal/analysis/explain"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/stackcollect"
)

// Option adjusts a dumper. Each names the formats that heed it; the others
// ignore it, so one list of options can serve any format.
type Option func(*config)

type config struct {
	groupBy      index.Key
	value        index.Value
	limit        int
	cumulative   bool
	color        bool
	peakTypes    bool
	delta        bool
	noStackLabel bool
	formatTag    func(tag string) string
	formatSize   func(bytes int64) string

	findings      *explain.Findings // in place of the profile's own
	recentForLive bool              // value stands in for the live figure that was asked for
	operations    int64             // if not 0, figures are shown divided by it
}

// GroupBy sets what a row of [Table] stands for. The default is a function.
func GroupBy(key stackcollect.Key) Option { return func(c *config) { c.groupBy = index.Key(key) } }

// ByValue sets the figure that [Text], [Table], [Folded] and [DOT] rank or draw
// by, and that [HTML] and [Pprof] open with. The default is live bytes. Until
// a GC has run nothing is live, and recent memory is shown instead. Asking for
// the peak of a profile that has none is an error.
func ByValue(value stackcollect.Value) Option {
	return func(c *config) { c.value = index.Value(value) }
}

// Cumulative ranks the rows of [Table] by what they and their callees allocated.
func Cumulative() Option { return func(c *config) { c.cumulative = true } }

// Limit keeps the top n stacks of [Text], rows of [Table] or functions of
// [DOT]. If n <= 0, Text and Table keep all, and DOT as many as stay legible.
func Limit(n int) Option { return func(c *config) { c.limit = n } }

// Color highlights the top five rows of [Table] with ANSI escapes. Whether the
// writer is a terminal is for the caller to decide.
func Color() Option { return func(c *config) { c.color = true } }

// PeakAndLifetimes adds sample types to [Pprof], if the profile has them:
// peak_objects, peak_space, and freed_age_0 to freed_age_64+, which count freed
// objects by the collections that they survived. It is not the default, since
// pprof merges and compares only profiles whose sample types are the same.
func PeakAndLifetimes() Option { return func(c *config) { c.peakTypes = true } }

// Delta makes [Pprof] write only alloc_objects and alloc_space, with the
// window's duration. Parca adds up consecutive profiles only if they have a
// duration, and would then add up their live memory too.
func Delta() Option { return func(c *config) { c.delta = true } }

// NoStackLabel makes [Pprof] leave out the labels "stack" and "made_by", for a
// server that keeps a series for each label. A truncated stack gets the root frame (cut).
func NoStackLabel() Option { return func(c *config) { c.noStackLabel = true } }

// FormatTag replaces how [Text] prints a tag. An entry outside every scope has
// the tag "".
func FormatTag(format func(tag string) string) Option {
	return func(c *config) { c.formatTag = format }
}

// FormatSize replaces how [Text], [Table] and [DOT] print a number of bytes.
func FormatSize(format func(bytes int64) string) Option {
	return func(c *config) { c.formatSize = format }
}

// resolve checks the options, and fits them to a profile.
func (c config) resolve(x *index.Index) (config, error) {
	_, keyErr := index.ParseKey(string(c.groupBy))
	_, valueErr := index.ParseValue(c.value.String())
	if c.value.InBytes() == index.PeakSpace && !x.HasPeak {
		valueErr = fmt.Errorf("the profile has no %v: only an unmerged profile of the hooked build (allochook) has a peak", c.value)
	}
	if c.value.InBytes() == index.InuseSpace && x.BeforeFirstGC && x.Total.LiveBytes() == 0 && x.Total.RecentBytes != 0 {
		c.value, c.recentForLive = c.value-index.InuseSpace+index.RecentSpace, true
	}
	return c, errors.Join(keyErr, valueErr)
}
