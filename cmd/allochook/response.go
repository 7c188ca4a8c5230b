package main

import (
	"fmt"
	"os"
	"strings"
)

// expandResponseFiles replaces each @FILE with the arguments in it.
func expandResponseFiles(args []string) ([]string, error) {
	var expanded []string
	for _, arg := range args {
		name, isFile := strings.CutPrefix(arg, "@")
		if !isFile {
			expanded = append(expanded, arg)
			continue
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("cannot read the response file: %w", err)
		}
		expanded = append(expanded, splitResponse(string(text))...)
	}
	return expanded, nil
}

// splitResponse reads what the go command writes: an argument a line. Go 1.26
// escapes newlines and backslashes. Go 1.27 puts an argument with any special
// character in double quotes, with a backslash before some.
func splitResponse(text string) []string {
	var args []string
	var arg []byte
	var begun, quoted bool
	text = strings.TrimPrefix(text, "\ufeff")
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			if i++; text[i] == 'n' && !quoted {
				arg = append(arg, '\n')
			} else {
				arg = append(arg, text[i])
			}
		case c == '"' && (quoted || !begun):
			quoted = !quoted
		case (c == '\n' || c == '\r') && !quoted:
			if begun {
				args = append(args, string(arg))
			}
			arg, begun = arg[:0], false
			continue
		default:
			arg = append(arg, c)
		}
		begun = true
	}
	if begun {
		args = append(args, string(arg))
	}
	return args
}
