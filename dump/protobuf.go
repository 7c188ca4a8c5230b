package dump

import "encoding/binary"

// message is the fields of a protocol buffer, encoded. Its methods append.
type message []byte

const lengthDelimited = 2 // the wire type; that of a number is 0

func (m message) number(field byte, n uint64) message {
	if n == 0 {
		return m
	}
	return binary.AppendUvarint(append(m, field<<3), n)
}

// nested appends a message, a string, or a packed list of numbers.
func (m message) nested(field byte, content []byte) message {
	return append(binary.AppendUvarint(append(m, field<<3|lengthDelimited), uint64(len(content))), content...)
}

// The field numbers of profile.proto, by message. All fit in one byte of tag.
const (
	profileSampleType, profileSample, profileMapping, profileLocation = 1, 2, 3, 4
	profileFunction, profileString, profileTime, profileDuration      = 5, 6, 9, 10
	profilePeriodType, profilePeriod, profileComment, profileDefault  = 11, 12, 13, 14

	valueTypeName, valueTypeUnit               = 1, 2
	sampleLocations, sampleValues, sampleLabel = 1, 2, 3
	labelKey, labelString, labelNumber         = 1, 2, 3

	mappingID, mappingStart, mappingLimit, mappingOffset = 1, 2, 3, 4
	mappingFile, mappingBuildID, mappingHasFunctions     = 5, 6, 7

	locationID, locationMapping, locationAddress, locationLine = 1, 2, 3, 4
	lineFunction, lineNumber                                   = 1, 2
	functionID, functionName, functionSystemName, functionFile = 1, 2, 3, 4
)
