package allochttp

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/allocprof/allocprof/internal/engine"
	"github.com/allocprof/allocprof/internal/index"
	"github.com/allocprof/allocprof/sampler"
)

const maxQueryBytes = 1024

// params reads the parameters of a request, and keeps the first mistake.
type params struct {
	values url.Values
	err    error
}

func readParams(r *http.Request, known ...string) *params {
	p := &params{}
	if len(r.URL.RawQuery) > maxQueryBytes {
		p.check(fmt.Errorf("the query is longer than %d bytes", maxQueryBytes))
		return p
	}
	var err error
	p.values, err = url.ParseQuery(r.URL.RawQuery)
	p.check(err)
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if !slices.Contains(known, name) {
			p.check(fmt.Errorf("unknown parameter %q: want %s", name, strings.Join(known, ", ")))
		}
	}
	return p
}

func (p *params) check(err error) {
	if err != nil && p.err == nil {
		p.err = statusError{http.StatusBadRequest, err}
	}
}

// parse returns a parameter's value, or otherwise if it is absent or empty, as
// a form leaves it. read reports whether the text is what want describes.
func parse[T any](p *params, name string, otherwise T, want string, read func(string) (T, bool)) T {
	text := p.values.Get(name)
	if text == "" {
		return otherwise
	}
	value, ok := read(text)
	if !ok {
		p.check(fmt.Errorf("bad %s %q: want %s", name, text, want))
		return otherwise
	}
	return value
}

// number returns a whole number in a range, or 0 if it is absent.
func (p *params) number(name string, least, most int) int {
	return parse(p, name, 0, fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && least <= n && n <= most
	})
}

// flag returns a parameter that is 0 or 1.
func (p *params) flag(name string, otherwise bool) bool {
	return parse(p, name, otherwise, "0 or 1", func(text string) (bool, bool) {
		on, err := strconv.ParseBool(text)
		return on, err == nil
	})
}

// filter returns what the parameters focus, hide, type, tag and mine ask for.
func (p *params) filter() index.Filter {
	pattern := func(name string) func(string) bool {
		return parse(p, name, nil, "a regular expression", func(text string) (func(string) bool, bool) {
			compiled, err := regexp.Compile(text)
			if err != nil {
				return nil, false
			}
			return compiled.MatchString, true
		})
	}
	f := index.Filter{Focus: pattern("focus"), Hide: pattern("hide"), Type: pattern("type"), Mine: p.flag("mine", false)}
	if p.values.Has("tag") {
		f.Tag = func(tag string) bool { return tag == p.values.Get("tag") }
	}
	return f
}

// options returns the session options that the parameters gc, rate and depth ask for.
func (p *params) options() []sampler.Option {
	opts := serverOptions(p.flag("gc", false))
	if rate := p.number("rate", 1, engine.MaxRate); rate > 0 {
		opts = append(opts, sampler.Rate(rate))
	}
	if depth := p.number("depth", 1, engine.MaxDepth); depth > 0 {
		opts = append(opts, sampler.Depth(depth))
	}
	return opts
}
