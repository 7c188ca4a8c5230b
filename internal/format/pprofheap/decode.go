package pprofheap

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/google/pprof/profile"

	"github.com/allocprof/allocprof/internal/format"
)

// The wire types of protobuf that profile.proto uses, and some of its fields.
const (
	wireVarint = 0
	wireBytes  = 2

	fieldSample         = 2
	fieldStringTable    = 6
	lastKnownField      = 15
	fieldSampleLocation = 1
)

var errCut = errors.New("the profile is cut short")

type field struct {
	number  uint64
	content []byte // nil for a number
	size    int    // with its key and length
}

func nextField(data []byte) (field, error) {
	key, keySize := binary.Uvarint(data)
	value, valueSize := binary.Uvarint(data[max(keySize, 0):])
	f := field{number: key >> 3, size: keySize + valueSize}
	switch wire := key & 7; {
	case keySize == 0:
		return f, errCut
	case keySize < 0 || valueSize < 0 || f.number == 0 || wire != wireVarint && wire != wireBytes:
		return f, errors.New("not a field of a pprof profile")
	case valueSize == 0:
		return f, errCut
	case wire == wireVarint:
		return f, nil
	case value > uint64(len(data)-f.size):
		return f, fmt.Errorf("%w: a field needs %d bytes, and %d are left", errCut, value, len(data)-f.size)
	}
	f.content = data[f.size : f.size+int(value)]
	f.size += int(value)
	return f, nil
}

// Matches reports whether a binary file that starts with head, once
// decompressed, may be a pprof profile of any kind.
func Matches(head []byte) bool {
	for fields := range 4 {
		f, err := nextField(head)
		if err != nil || f.number > lastKnownField {
			return fields > 0 && errors.Is(err, errCut)
		}
		head = head[f.size:]
	}
	return true
}

// Decode parses an uncompressed pprof profile of any kind.
func Decode(data []byte) (*profile.Profile, error) {
	if err := survey(data); err != nil {
		return nil, err
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err != nil {
		// These faults are references to what is nowhere in the file.
		return nil, format.AtOffset(len(data), "the profile is cut short or damaged: %w", err)
	}
	return p, nil
}

// survey finds where a file is broken, which pprof's parser does not say, and
// applies the limits before that parser allocates anything.
func survey(data []byte) error {
	samples, frames, others, sawStrings := 0, 0, 0, false
	for at := 0; at < len(data); {
		f, err := nextField(data[at:])
		if err != nil {
			return format.AtOffset(at, "%w", err)
		}
		if f.number == fieldSample {
			samples++
			frames += countLocations(f.content)
		} else {
			others++
		}
		switch {
		case samples > format.MaxStacks:
			return format.AtOffset(at, "%w", format.ErrTooManyStacks)
		case frames > format.MaxFrames:
			return format.AtOffset(at, "%w", format.ErrTooManyFrames)
		case others > format.MaxStacks:
			return format.AtOffset(at, "more than the limit of %d locations, functions and strings", format.MaxStacks)
		}
		sawStrings = sawStrings || f.number == fieldStringTable
		at += f.size
	}
	if !sawStrings {
		return format.AtOffset(len(data), "%w: it has no string table", errCut)
	}
	return nil
}

func countLocations(sample []byte) (count int) {
	for {
		f, err := nextField(sample)
		if err != nil {
			return count
		}
		sample = sample[f.size:]
		if f.number != fieldSampleLocation {
			continue
		}
		if f.content == nil {
			count++
		}
		for _, b := range f.content {
			count += int(^b >> 7) // the last byte of each packed number
		}
	}
}
