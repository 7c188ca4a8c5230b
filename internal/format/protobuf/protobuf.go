// Package protobuf writes and scans the wire format of pprof's profile.proto.
// pprof's own package would add a megabyte and twenty regular expressions to
// every profiled program, and builds a whole profile before it writes any.
package protobuf

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The field numbers of profile.proto, by message. All fit in one byte of key.
const (
	ProfileSampleType, ProfileSample, ProfileMapping, ProfileLocation = 1, 2, 3, 4
	ProfileFunction, ProfileString, ProfileTime, ProfileDuration      = 5, 6, 9, 10
	ProfilePeriodType, ProfilePeriod, ProfileComment, ProfileDefault  = 11, 12, 13, 14

	ValueTypeName, ValueTypeUnit               = 1, 2
	SampleLocations, SampleValues, SampleLabel = 1, 2, 3
	LabelKey, LabelString, LabelNumber         = 1, 2, 3

	MappingID, MappingStart, MappingLimit, MappingOffset = 1, 2, 3, 4
	MappingFile, MappingBuildID, MappingHasFunctions     = 5, 6, 7

	LocationID, LocationMapping, LocationAddress, LocationLine = 1, 2, 3, 4
	LineFunction, LineNumber                                   = 1, 2
	FunctionID, FunctionName, FunctionSystemName, FunctionFile = 1, 2, 3, 4
	FunctionStartLine                                          = 5
)

// The wire types that profile.proto uses.
const (
	wireVarint = 0
	wireBytes  = 2
)

// Message is the fields of a message, encoded. Its methods append.
type Message []byte

// Number appends a number, unless it is 0.
func (m Message) Number(field byte, n uint64) Message {
	if n == 0 {
		return m
	}
	return binary.AppendUvarint(append(m, field<<3|wireVarint), n)
}

// Nested appends a message, a string, or a packed list of numbers.
func (m Message) Nested(field byte, content []byte) Message {
	return append(binary.AppendUvarint(append(m, field<<3|wireBytes), uint64(len(content))), content...)
}

// ErrCut is the cause of an error for data that ends inside a field.
var ErrCut = errors.New("the profile is cut short")

// Field is one field of a message.
type Field struct {
	Number uint64
	// Content is a nested message, a string or a packed list. A number is a
	// packed list of one, and is in Value too.
	Content []byte
	Value   uint64
	Size    int // with its key and length
}

// Next reads the field at the start of data.
func Next(data []byte) (Field, error) {
	key, keySize := binary.Uvarint(data)
	value, valueSize := binary.Uvarint(data[max(keySize, 0):])
	f := Field{Number: key >> 3, Size: keySize + valueSize}
	switch wire := key & 7; {
	case keySize == 0:
		return f, ErrCut
	case keySize < 0 || valueSize < 0 || f.Number == 0 || wire != wireVarint && wire != wireBytes:
		return f, errors.New("not a field of a pprof profile")
	case valueSize == 0:
		return f, ErrCut
	case wire == wireVarint:
		f.Content, f.Value = data[keySize:f.Size], value
		return f, nil
	case value > uint64(len(data)-f.Size):
		return f, fmt.Errorf("%w: a field needs %d bytes, and %d are left", ErrCut, value, len(data)-f.Size)
	}
	f.Content = data[f.Size : f.Size+int(value)]
	f.Size += int(value)
	return f, nil
}

// Scan calls visit with each field of a message, up to the first that is broken.
func Scan(message []byte, visit func(Field)) error {
	for len(message) > 0 {
		f, err := Next(message)
		if err != nil {
			return err
		}
		visit(f)
		message = message[f.Size:]
	}
	return nil
}
