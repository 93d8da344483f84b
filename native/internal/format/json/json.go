// Package json reads JSON: an array of objects, or a run of them, as in JSON Lines.
package json

import (
	"bytes"
	"fmt"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/records"
	"basalticred/native/internal/format/text"
)

const space = " \t\r\n"

// A reader knows whether the records are in an array, once a pass has started.
type reader struct {
	*text.Stream
	inArray bool
	start   int64 // of the first record
}

// Open opens a JSON or JSON Lines file.
func Open(file format.File) (format.Source, error) {
	stream, err := text.OpenText(file, records.InferredEncoding(file))
	if err != nil {
		return nil, err
	}
	r := &reader{Stream: stream}
	return records.Open(file,
		records.Format{Decoder: &records.BlockDecoder{Text: stream, Cursor: r.cursor, Parse: r.parse}})
}

func (r *reader) cursor(offset int64) (text.Cursor, error) {
	head, err := r.Head(text.SampleSize)
	rest := bytes.TrimLeft(bytes.TrimPrefix(head, []byte(text.BOM)), space)
	rest, r.inArray = bytes.CutPrefix(rest, []byte("["))
	r.start = int64(len(head) - len(bytes.TrimLeft(rest, space)))
	cursor := text.Cursor{
		Offset: max(offset, r.start),
		Lines:  int64(bytes.Count(head[:r.start], []byte("\n"))),
		Cut:    cutAtDepthZero,
	}
	if !r.inArray {
		cursor.Cut = cutLines
	}
	return cursor, err
}

// cutLines cuts between a line that ends an object and one that starts one. In valid
// JSON that is always between records: no string holds a line break, and a list would have a comma.
func cutLines(data []byte, plain bool) int {
	for end := len(data); end > 0; {
		end = bytes.LastIndex(data[:end], []byte("\n{"))
		if end >= 0 && bytes.HasSuffix(bytes.TrimRight(data[:end], space), []byte("}")) {
			return end + 1
		}
	}
	return cutAtDepthZero(data, plain)
}

// cutAtDepthZero cuts before the last object that is not inside anything.
func cutAtDepthZero(data []byte, _ bool) (cut int) {
	depth := 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; i < len(data) && data[i] != '"' && data[i] != '\n'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			if depth == 0 && data[i] == '{' {
				cut = i
			}
			depth++
			if depth > 2*format.MaxDepth { // The parser will refuse it.
				return i
			}
		case '}', ']':
			depth--
		}
	}
	return cut
}

func (r *reader) parse(tape *records.Tape, block *text.Block) error {
	garbled, err := r.CheckEncoding(block.Data)
	if err != nil {
		return err
	}
	l := &lexer{tape: tape, data: block.Data}
	defer l.finish()
	lines := text.LineCounter{Block: block, Newline: '\n'}
	fail := func(problem string) error {
		return fault.New(fault.Unreadable, "line %d (byte %d) %s", lines.At(min(l.pos, len(l.data))),
			block.Offset+int64(l.pos), problem)
	}
	for l.peek() != 0 || l.pos < len(l.data) {
		if r.inArray && l.peek() == ']' && len(tape.Rows) == 0 && block.Offset == r.start {
			break
		}
		start, first := l.pos, len(tape.Tokens)
		tape.Offsets = append(tape.Offsets, block.Offset+int64(start))
		problem := l.record()
		if problem == "" && garbled && r.Garbled(l.data[start:l.pos]) >= 0 {
			problem = r.GarbledReason()
		}
		switch {
		case problem == "":
			tape.Rows = append(tape.Rows, int32(first))
		case r.inArray || !r.Env.Options.TrashBadLines && isIndented(l.data[start:l.pos]):
			return fail(problem)
		default:
			line, _, isEnded := bytes.Cut(l.data[start:], []byte("\n"))
			where := fmt.Sprint("line ", lines.At(start))
			flaw, err := r.BadRecord(where, problem, line)
			if err == nil && !isEnded {
				err = r.CutOff(where)
			}
			if err != nil {
				return err
			}
			tape.Tokens, l.pos = tape.Tokens[:first], start+len(line)
			tape.AddFlaw(flaw)
		}
		if r.inArray {
			if l.peek() != ',' {
				break
			}
			l.pos++
		}
	}
	if !r.inArray ||
		!block.Last && l.pos == len(l.data) && bytes.HasSuffix(bytes.TrimRight(l.data, space), []byte(",")) {
		return nil
	}
	if l.peek() != ']' {
		return fail(l.unexpected("a comma or the ] that ends the array"))
	}
	l.pos++
	if l.peek() != 0 || l.pos < len(l.data) || !block.Last {
		return fail("has more after the ] that ends the array")
	}
	return nil
}

// isIndented reports whether a record is laid out over several lines, so that its first is not the one to blame.
func isIndented(record []byte) bool {
	return bytes.IndexByte(record, '\n') >= 0 && len(record) > 1 && record[1] <= ' '
}
