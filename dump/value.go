package dump

import (
	"fmt"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/stackcollect"
)

func isPeak(v stackcollect.Value) bool {
	return v == stackcollect.PeakSpace || v == stackcollect.PeakObjects
}

// counterpart returns the objects that go with a value in bytes, and the reverse.
func counterpart(v stackcollect.Value) stackcollect.Value {
	return v ^ 1 // the values are declared in such pairs
}

func unitName(v stackcollect.Value) string {
	if v.IsBytes() {
		return "bytes"
	}
	return "objects"
}

func totalOf(p *stackcollect.Profile) stackcollect.Sum {
	return stackcollect.Sum{Stats: p.Total, Peak: p.Peak}
}

func magnitude(n int64) int64 { return max(n, -n) }

// whole returns what shares of the selected value are taken of. In a diff that
// is growth and shrinkage added up, as in pprof, since the total may be near 0.
func (c *config) whole(p *stackcollect.Profile) int64 {
	if !p.IsDiff {
		return c.value.Of(totalOf(p))
	}
	var changes int64
	for _, e := range everyEntry(p) {
		changes += magnitude(c.value.Of(e.Sum()))
	}
	return changes
}

// headline returns the selected total, such as "inuse_space: 1.50 MiB in 12 objects".
func (c *config) headline(p *stackcollect.Profile) string {
	bytes, objects := c.value, counterpart(c.value)
	if !bytes.IsBytes() {
		bytes, objects = objects, bytes
	}
	total := totalOf(p)
	line := fmt.Sprintf("%v: %s", c.value, c.figure(p, bytes, total))
	switch count := c.figure(p, objects, total); magnitude(objects.Of(total)) {
	case 0: // as in formats that count no objects
		if !c.value.IsBytes() {
			return fmt.Sprintf("%v: 0 objects", c.value)
		}
		return line
	case 1:
		return line + " in " + count + " object"
	default:
		return line + " in " + count + " objects"
	}
}

// notes returns the profile's caveats, and those of showing the selected value.
func (c *config) notes(p *stackcollect.Profile) []string {
	notes, whole := caveats(p), c.whole(p)
	if p.IsDiff && whole != 0 {
		notes = append(notes, fmt.Sprintf("Shares are of %s: what grew and what shrank, added up.", c.amount(c.value, whole)))
	}
	if c.value == stackcollect.InuseSpace && whole == 0 && !p.IsDiff && p.Total.AllocBytes > 0 {
		notes = append(notes, fmt.Sprintf("Nothing is live. The value alloc_space shows the %s that was allocated.", c.size(p.Total.AllocBytes)))
	}
	return notes
}

// figure prints one value of s for people, with its sign if p is a diff.
func (c *config) figure(p *stackcollect.Profile, v stackcollect.Value, s stackcollect.Sum) string {
	return c.signed(p, v, v.Of(s))
}

func (c *config) signed(p *stackcollect.Profile, v stackcollect.Value, n int64) string {
	if p.IsDiff && n > 0 {
		return "+" + c.amount(v, n)
	}
	return c.amount(v, n)
}

func (c *config) amount(v stackcollect.Value, n int64) string {
	if v.IsBytes() {
		return c.size(n)
	}
	return display.Count(n)
}

func (c *config) size(bytes int64) string {
	if c.formatSize != nil {
		return display.Safe(c.formatSize(bytes))
	}
	return display.Bytes(bytes)
}
