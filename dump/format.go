package dump

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/internal/index/boundary"
	"github.com/allocprof/allocprof/stackcollect"
)

// encoder writes one format. It need not check its writes, since w keeps the
// first error. If it refuses a profile, it does so before writing.
type encoder func(w *bufio.Writer, x *index.Index, c *config) error

// format is the Dumper behind every constructor.
type format struct {
	name   string
	encode encoder
	w      io.Writer
	config config
}

func newFormat(name string, encode encoder, w io.Writer, opts []Option) *format {
	f := &format{name: name, encode: encode, w: w, config: config{groupBy: index.ByFunction}}
	for _, apply := range opts {
		if apply != nil {
			apply(&f.config)
		}
	}
	return f
}

func (f *format) Dump(p *stackcollect.Profile) error { return f.WriteIndex(boundary.Index(p)) }

// WriteIndex implements [index.Writer].
func (f *format) WriteIndex(x *index.Index) error {
	if err := f.write(x); err != nil {
		return fmt.Errorf("dump %s: %w", f.name, err)
	}
	return nil
}

func (f *format) write(x *index.Index) error {
	if v := reflect.ValueOf(f.w); f.w == nil || v.Kind() == reflect.Pointer && v.IsNil() {
		return errors.New("the writer is nil")
	}
	if x == nil {
		return errors.New("the profile is nil")
	}
	c, err := f.config.resolve(x)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f.w, 64<<10)
	if err := f.encode(w, x, &c); err != nil {
		return err
	}
	return w.Flush()
}
