package jsonprofile

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/allocprof/allocprof/stackcollect"
)

const maxItemBytes = 8 << 20 // of one entry, frame or other value

// limits bound memory. One on the size of the input would not be enough, since a
// few bytes of JSON can stand for a few hundred.
type limits struct {
	listItems   int
	stackFrames int // in all stacks together
}

var errForeign = fmt.Errorf(`not an allocprof profile: want an object with "format": %q`, formatName)

// Decode reads one profile, which must be all that r holds. Keys may come in any
// order, so a file that went through a tool such as jq still reads.
func Decode(r io.Reader) (*stackcollect.Profile, error) {
	return decode(r, limits{listItems: 1 << 22, stackFrames: 1 << 26})
}

func decode(r io.Reader, limits limits) (*stackcollect.Profile, error) {
	const byteOrderMark = "\uFEFF"
	buffered := bufio.NewReader(r)
	var skipped int
	if start, _ := buffered.Peek(len(byteOrderMark)); string(start) == byteOrderMark {
		skipped, _ = buffered.Discard(len(byteOrderMark))
	}
	d := &decoder{limits: limits, input: io.LimitedReader{R: buffered, N: maxItemBytes}}
	d.json = json.NewDecoder(&d.input)
	if err := d.readFile(); err != nil {
		switch ended := endsEarly(err); {
		case ended && d.input.N == 0:
			err = fmt.Errorf("a value is past the limit of %d MiB", maxItemBytes>>20)
		case ended:
			err = errors.New("the file is cut short")
		}
		return nil, fmt.Errorf("JSON at offset %d: %w", d.json.InputOffset()+int64(skipped), err)
	}
	return d.finish()
}

// endsEarly knows each way in which encoding/json says so. Go 1.27 added the last.
func endsEarly(err error) bool {
	var syntax *json.SyntaxError
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.As(err, &syntax) && syntax.Error() == "unexpected end of JSON input"
}

type decoder struct {
	input  io.LimitedReader // topped up for each item
	json   *json.Decoder
	limits limits

	header      header
	profile     stackcollect.Profile
	frames      []stackcollect.Frame
	stacks      [][]uint32 // by entry; the frames may come later in the file
	stackFrames int
}

func (d *decoder) readFile() error {
	if err := d.expect('{', errForeign); err != nil {
		return err
	}
	for d.json.More() {
		d.input.N = maxItemBytes
		token, err := d.json.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if err := d.readValue(key); err != nil {
			return err
		}
	}
	if err := d.expect('}', errors.New("want a key")); err != nil {
		return err
	}
	if d.header.Format == "" {
		return errForeign
	}
	if d.header.Version == 0 {
		return errors.New(`the profile has no "version"`)
	}
	var syntax *json.SyntaxError
	switch _, err := d.json.Token(); {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil || errors.As(err, &syntax) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("more data follows the profile")
	default:
		return err
	}
}

func (d *decoder) expect(want json.Delim, otherwise error) error {
	token, err := d.json.Token()
	if err == nil && token != want {
		return otherwise
	}
	return err
}

func (d *decoder) readValue(key string) error {
	p := &d.profile
	switch key {
	case "notes":
		return readList(d, key, &p.Notes, func(note *text) string { return string(*note) })
	case "mappings":
		return readList(d, key, &p.Mappings, decodeMapping)
	case "frames":
		return readList(d, key, &d.frames, decodeFrame)
	case "entries":
		return readList(d, key, &p.Entries, d.decodeEntry)
	}
	var value json.RawMessage
	if err := d.json.Decode(&value); err != nil {
		return err
	}
	field, err := json.Marshal(map[string]json.RawMessage{key: value})
	if err == nil {
		err = json.Unmarshal(field, &d.header)
	}
	switch h := &d.header; {
	case err != nil:
		return fmt.Errorf("%.40q: %w", key, err)
	case h.Format != "" && h.Format != formatName:
		return errForeign
	case h.Format != "" && h.Version != 0 && h.Version != version:
		return fmt.Errorf("the profile has version %d, and this allocprof reads version %d", h.Version, version)
	}
	return nil
}

func readList[Stored, Model any](d *decoder, key string, list *[]Model, convert func(*Stored) Model) error {
	if *list != nil {
		return fmt.Errorf("%q comes twice", key)
	}
	if err := d.expect('[', fmt.Errorf("%q is not a list", key)); err != nil {
		return err
	}
	for d.json.More() {
		d.input.N = maxItemBytes
		var item Stored
		if err := d.json.Decode(&item); err != nil {
			return fmt.Errorf("%s[%d]: %w", key, len(*list), err)
		}
		*list = append(*list, convert(&item))
		if len(*list) > d.limits.listItems {
			return fmt.Errorf("%q is past the limit of %d items", key, d.limits.listItems)
		}
		if d.stackFrames > d.limits.stackFrames {
			return fmt.Errorf("the stacks are past the limit of %d frames in all", d.limits.stackFrames)
		}
	}
	return d.expect(']', fmt.Errorf("%q does not end", key))
}

func decodeMapping(m *mapping) stackcollect.Mapping {
	return stackcollect.Mapping{Start: uint64(m.Start), Limit: uint64(m.Limit), Offset: uint64(m.Offset), File: string(m.File), BuildID: string(m.BuildID)}
}

func decodeFrame(f *frame) stackcollect.Frame {
	return stackcollect.Frame{PC: uint64(f.PC), Function: string(f.Function), File: string(f.File), Line: f.Line, Offset: f.Offset, Inlined: f.Inlined}
}

func (d *decoder) decodeEntry(stored *entry) stackcollect.Entry {
	d.stacks = append(d.stacks, stored.Stack)
	d.stackFrames += len(stored.Stack)
	e := stackcollect.Entry{
		Stats: stackcollect.Stats(stored.stats), Type: string(stored.Type), Tag: string(stored.Tag),
		Peak: stackcollect.Usage(stored.Peak), Lifetimes: stackcollect.Lifetimes(stored.Lifetimes), Sampling: stackcollect.Sampling(stored.Sampling),
		Truncated: stored.Truncated, OffHeap: stored.OffHeap, Overflow: stored.Overflow,
	}
	if len(stored.Labels) > 0 {
		e.Labels = map[string]string{}
	}
	for _, l := range stored.Labels {
		e.Labels[string(l.Key)] = string(l.Value)
	}
	return e
}

func (d *decoder) finish() (*stackcollect.Profile, error) {
	p, h := d.profile, &d.header
	p.Engine, p.Rate, p.Start, p.Duration = string(h.Engine), h.Rate, h.Start.UTC(), h.Duration
	p.Total, p.Omitted, p.UnplacedObjects = stackcollect.Stats(h.Total), h.Omitted, h.UnplacedObjects
	p.HasPeak, p.Peak, p.PeakTime = h.HasPeak, stackcollect.Usage(h.Peak), h.PeakTime.UTC()
	p.LiveIsNet, p.AsOfLastGC, p.IsDiff = h.LiveIsNet, h.AsOfLastGC, h.IsDiff
	for _, t := range []time.Time{p.Start, p.PeakTime} {
		if _, err := t.MarshalText(); err != nil { // its zone can carry a time past the year 9999
			return nil, fmt.Errorf("JSON time %v: %w", t, err)
		}
	}
	for i, indexes := range d.stacks {
		e := &p.Entries[i]
		if e.Sampling.AllocVariance < 0 || e.Sampling.LiveVariance < 0 {
			return nil, fmt.Errorf("JSON entries[%d]: a variance is negative", i)
		}
		if len(indexes) > 0 {
			e.Stack = make([]stackcollect.Frame, len(indexes))
		}
		for depth, index := range indexes {
			if uint64(index) >= uint64(len(d.frames)) {
				return nil, fmt.Errorf("JSON entries[%d]: the stack names frame %d, but there are %d frames", i, index, len(d.frames))
			}
			e.Stack[depth] = d.frames[index]
		}
	}
	return &p, nil
}
