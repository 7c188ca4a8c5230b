// Package display formats figures and untrusted names for people to read.
package display

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Bytes returns a size in binary units, such as "512 B" or "-1.50 MiB".
func Bytes(n int64) string {
	if -1024 < n && n < 1024 {
		return strconv.FormatInt(n, 10) + " B"
	}
	const prefixes = "KMGTPE"
	size, unit := float64(n)/1024, 0
	for math.Abs(size) >= 1023.5 {
		size, unit = size/1024, unit+1
	}
	decimals := 0
	switch {
	case math.Abs(size) < 9.995:
		decimals = 2
	case math.Abs(size) < 99.95:
		decimals = 1
	}
	return strconv.FormatFloat(size, 'f', decimals, 64) + " " + prefixes[unit:unit+1] + "iB"
}

// Count returns a number with its thousands set apart, such as "1,234,567".
func Count(n int64) string {
	digits, negative := strings.CutPrefix(strconv.FormatInt(n, 10), "-")
	var text []byte
	if negative {
		text = append(text, '-')
	}
	for i := range len(digits) {
		if i > 0 && (len(digits)-i)%3 == 0 {
			text = append(text, ',')
		}
		text = append(text, digits[i])
	}
	return string(text)
}

// Percent returns part's share of whole, such as "12.5%", or "-" if whole is 0.
func Percent(part, whole int64) string {
	if whole == 0 {
		return "-"
	}
	return strconv.FormatFloat(100*float64(part)/math.Abs(float64(whole)), 'f', 1, 64) + "%"
}

// Safe returns text that a terminal shows as it is, on one line: control
// characters, invisible formatting and invalid UTF-8 become Go escapes such as
// \n and \x1b. Anything else, a backslash included, is left alone.
func Safe(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var safe strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			safe.WriteString(text[:size])
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}
