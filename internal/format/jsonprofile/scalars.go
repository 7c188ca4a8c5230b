package jsonprofile

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// text is a string that keeps its bytes. JSON strings hold only valid UTF-8, so
// any other, such as a tag made of a binary key, is {"base64": "..."}.
type text string

type rawText struct {
	Bytes []byte `json:"base64"`
}

func (t text) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(t)) {
		return json.Marshal(string(t))
	}
	return json.Marshal(rawText{[]byte(t)})
}

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(t))
	}
	var raw rawText
	err := json.Unmarshal(data, &raw)
	*t = text(raw.Bytes)
	return err
}

// address is a string such as "0x4a10f3": most readers round numbers to 53 bits.
type address uint64

func (a address) MarshalText() ([]byte, error) {
	return strconv.AppendUint([]byte("0x"), uint64(a), 16), nil
}

func (a *address) UnmarshalText(data []byte) error {
	digits, isHex := strings.CutPrefix(string(data), "0x")
	n, err := strconv.ParseUint(digits, 16, 64)
	if !isHex || err != nil {
		return fmt.Errorf("%.40q is not a 64-bit address such as 0x4a10f3", data)
	}
	*a = address(n)
	return nil
}
