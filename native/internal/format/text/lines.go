package text

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// where describes a place by its line in a text file, and by its offset in a binary one.
func (s *Stream) where(line, offset int64) string {
	if s.Encoding == "" {
		return fmt.Sprint("offset ", offset)
	}
	return fmt.Sprint("line ", line)
}

// TrimEndMark drops the Ctrl-Z with which DOS programs end or pad a file, given the end of its text.
func TrimEndMark(text []byte) []byte {
	end := len(bytes.TrimRight(text, "\x1a\r\n"))
	if mark := bytes.IndexByte(text[end:], 0x1a); mark >= 0 {
		return text[:end+mark]
	}
	return text
}

// A LineCounter gives the line numbers of ascending positions in a block, in linear time overall.
type LineCounter struct {
	Block   *Block
	Newline byte
	pos     int
	lines   int64
}

// At returns the number of the line that holds pos, from 1.
func (c *LineCounter) At(pos int) int64 {
	c.lines += int64(bytes.Count(c.Block.Data[c.pos:pos], []byte{c.Newline}))
	c.pos = pos
	return c.Block.Lines + c.lines + 1
}

// BadRecord returns the flaw for a malformed record if the options send those to trash, and otherwise an error.
func (s *Stream) BadRecord(where, reason string, raw []byte) (format.Flaw, error) {
	if !s.Env.Options.TrashBadLines {
		return format.Flaw{}, fault.New(fault.Unreadable,
			"%s %s. "+fault.Option("on_bad_line", `"trash"`)+" sends such lines to trash",
			where, reason)
	}
	return format.Flaw{Reason: where + " " + reason, Raw: Escaped(bytes.TrimRight(raw, "\r\n"))}, nil
}

// CutOff is for a malformed record that the file ends in, without a line end. Trash can stand for that record, but
// not for those that never came.
func (s *Stream) CutOff(where string) error {
	if !s.Env.Options.Whole {
		return nil
	}
	return fault.New(fault.Misfit, "it ends in the middle of %s, and so seems to be cut off. "+format.NotWhole, where)
}

// Escaped returns raw as a string, with each byte that is not UTF-8 written as \xNN.
func Escaped(raw []byte) string {
	var out strings.Builder
	for len(raw) > 0 {
		c, size := utf8.DecodeRune(raw)
		if c == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `\x%02x`, raw[0])
		} else {
			out.Write(raw[:size])
		}
		raw = raw[size:]
	}
	return out.String()
}
