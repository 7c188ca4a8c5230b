package main

import (
	"errors"
	"flag"
	"fmt"
	"strings"
)

// usageError is a mistake in the command line, rather than in the input.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// parseFlags takes flags before, between and after the other arguments, which
// it returns. Everything after "--" is such an argument.
func parseFlags(flags *flag.FlagSet, args []string) (operands []string, err error) {
	var options []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "--":
			operands, i = append(operands, args[i+1:]...), len(args)
		case arg == "-" || !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case takesNextArgument(flags, arg) && i+1 < len(args):
			options, i = append(options, arg, args[i+1]), i+1
		default:
			options = append(options, arg)
		}
	}
	if err := flags.Parse(options); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			return nil, err
		}
		return nil, usageError{err}
	}
	return operands, nil
}

func takesNextArgument(flags *flag.FlagSet, arg string) bool {
	known := flags.Lookup(strings.TrimLeft(arg, "-")) // nil for -name=value
	if known == nil {
		return false
	}
	boolean, ok := known.Value.(interface{ IsBoolFlag() bool })
	return !ok || !boolean.IsBoolFlag()
}
