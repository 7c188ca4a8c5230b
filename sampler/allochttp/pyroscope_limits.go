package allochttp

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"github.com/allocprof/allocprof/dump"
	"github.com/allocprof/allocprof/stackcollect"
)

// A Pyroscope server with default settings refuses a whole profile for passing
// one of these.
const (
	maxSamples    = 16_000
	maxLabelBytes = 2048
	// The limit on size is 4 MiB, but the rate limiter admits no more than this at once.
	maxProfileBytes = 2 << 20
)

var notInLabelName = regexp.MustCompile(`^\d|\W`)

// withAcceptedLabels returns p with labels that can become those of a series.
func withAcceptedLabels(p *stackcollect.Profile, typeLabel bool) *stackcollect.Profile {
	accepted := *p
	accepted.Entries = slices.Clone(p.Entries)
	for i := range accepted.Entries {
		e := &accepted.Entries[i]
		if !typeLabel {
			e.Type = ""
		}
		e.Type, e.Tag = labelValue(e.Type), labelValue(e.Tag)
		if len(e.Labels) == 0 {
			continue
		}
		labels := make(map[string]string, len(e.Labels))
		for name, value := range e.Labels {
			if name != "" {
				labels[notInLabelName.ReplaceAllString(name, "_")] = labelValue(value)
			}
		}
		e.Labels = labels
	}
	return &accepted
}

func labelValue(text string) string {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > maxLabelBytes {
		return strings.ToValidUTF8(text[:maxLabelBytes], "")
	}
	return text
}

// encodeWithinLimits returns p as pprof, leaving out as many of the smallest
// entries as it must. It changes p.
func encodeWithinLimits(p *stackcollect.Profile) ([]byte, error) {
	// One sample is needed to stand for the omitted.
	for keep := min(len(p.Entries), maxSamples-1); ; keep = keep * 3 / 4 {
		if keep < len(p.Entries) {
			slices.SortStableFunc(p.Entries, func(a, b stackcollect.Entry) int {
				return cmp.Compare(max(b.AllocBytes, b.LiveBytes()), max(a.AllocBytes, a.LiveBytes()))
			})
			p.Entries, p.Omitted = p.Entries[:keep], p.Omitted+len(p.Entries)-keep
		}
		var zipped bytes.Buffer
		if err := dump.Pprof(&zipped).Dump(p); err != nil {
			return nil, err
		}
		// A gzip stream ends with the size of its content.
		if size := binary.LittleEndian.Uint32(zipped.Bytes()[zipped.Len()-4:]); size < maxProfileBytes || keep == 0 {
			return zipped.Bytes(), nil
		}
	}
}
