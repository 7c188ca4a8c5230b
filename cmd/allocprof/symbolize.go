package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/allocprof/allocprof/internal/display"
	"github.com/allocprof/allocprof/internal/names/symbols"
)

var symbolizeCommand = command{
	name:     "symbolize",
	summary:  "turn addresses into names of functions or types",
	synopsis: "[-type] [-with-address] DIR|BINARY",
	details: `Reads hex addresses from standard input, and prints a line for each: its name,
or the address again if it has none.

DIR is from "allocprof prepare" or from Chromium's prepare_symbol_info.py, and
takes the addresses of that process. BINARY is a Go, C or C++ ELF file, and
takes the addresses that it was linked for, as nm shows them.`,
	example: `echo 0x55d0c2a4b1e9 | allocprof symbolize server.symbols
allocprof symbolize -type -with-address ./server < addresses.txt`,
	setup: func(flags *flag.FlagSet) action {
		types := flags.Bool("type", false, "name Go types and C++ typeinfo, rather than functions")
		withAddress := flags.Bool("with-address", false, "print each address before its name")
		return func(ctx context.Context, std streams, args []string) error {
			if len(args) != 1 {
				return usagef("want one directory or binary; the addresses go to standard input")
			}
			s, err := symbols.Open(args[0])
			if err != nil {
				return err
			}
			name := s.Function
			if *types {
				name = s.Type
			}
			// Ctrl-C does not interrupt a read of the terminal.
			done := make(chan error, 1)
			go func() { done <- nameAddresses(std, name, *withAddress) }()
			select {
			case err := <-done:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	},
}

const longestAddressLine = 1 << 20

func nameAddresses(std streams, name func(uint64) string, withAddress bool) (err error) {
	out := bufio.NewWriterSize(std.out, 64<<10)
	defer func() {
		if flushErr := out.Flush(); err == nil {
			err = flushErr
		}
	}()
	text, err := textStream(flushingReader{std.in, out})
	if err != nil {
		return fmt.Errorf("standard input: %w", err)
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, 64<<10), longestAddressLine)
	number := 1
	for ; lines.Scan(); number++ {
		for word := range strings.FieldsSeq(lines.Text()) {
			address, ok := symbols.ParseAddress(word)
			if !ok {
				return fmt.Errorf("line %d: %.40q is not a hex address of at most 64 bits", number, word)
			}
			if withAddress {
				_, _ = fmt.Fprintf(out, "%016x ", address)
			}
			_, _ = out.WriteString(display.Safe(name(address)))
			_ = out.WriteByte('\n') // Flush reports the error
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than 1 MiB: put each address on a line of its own", number)
	}
	return lines.Err()
}

// flushingReader sends the answers so far before it waits for more questions,
// so that another program can ask one at a time.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.out.Flush(); err != nil {
		return 0, err
	}
	return r.in.Read(p)
}

// textStream undoes gzip, UTF-16 and a byte order mark. It decides by the first
// byte, which for all of them is no part of an address, so as not to wait for more.
func textStream(in io.Reader) (io.Reader, error) {
	text := bufio.NewReaderSize(in, 64<<10)
	first, err := text.Peek(1)
	if err == nil && first[0] == 0x1f {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(text); err != nil {
			return nil, err
		}
		text = bufio.NewReader(unzipped)
		first, err = text.Peek(1)
	}
	switch {
	case errors.Is(err, io.EOF):
		return strings.NewReader(""), nil
	case err != nil:
		return nil, err
	case first[0] < utf8.RuneSelf:
		return text, nil
	}
	skip := func(mark string) bool {
		if head, _ := text.Peek(len(mark)); string(head) != mark {
			return false
		}
		_, _ = text.Discard(len(mark))
		return true
	}
	switch {
	case skip("\xff\xfe"):
		return &utf16Reader{in: text, order: binary.LittleEndian}, nil
	case skip("\xfe\xff"):
		return &utf16Reader{in: text, order: binary.BigEndian}, nil
	}
	skip("\ufeff")
	return text, nil
}

// utf16Reader converts UTF-16 to UTF-8. No address has a surrogate pair, so each
// half of one becomes U+FFFD.
type utf16Reader struct {
	in      io.Reader
	order   binary.ByteOrder
	unit    [2]byte
	pending bytes.Buffer
}

func (r *utf16Reader) Read(p []byte) (int, error) {
	if r.pending.Len() == 0 {
		if _, err := io.ReadFull(r.in, r.unit[:]); errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, errors.New("standard input is UTF-16, and ends within a character")
		} else if err != nil {
			return 0, err
		}
		r.pending.WriteRune(rune(r.order.Uint16(r.unit[:])))
	}
	return r.pending.Read(p)
}
