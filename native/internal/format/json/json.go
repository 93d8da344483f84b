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

// A parser turns one block into records.
type parser struct {
	*reader
	lexer
	block *text.Block
	lines text.LineCounter
	// garbled is set if some bytes of the block are not valid in its encoding.
	garbled bool
}

func (r *reader) parse(tape *records.Tape, block *text.Block) error {
	garbled, err := r.CheckEncoding(block.Data)
	if err != nil {
		return err
	}
	p := &parser{
		reader:  r,
		lexer:   lexer{tape: tape, data: block.Data},
		block:   block,
		lines:   text.LineCounter{Block: block, Newline: '\n'},
		garbled: garbled,
	}
	defer p.finish()
	if r.inArray {
		return p.parseArray()
	}
	for err == nil && !p.atEnd() {
		err = p.addRecord()
	}
	return err
}

// parseArray reads a block's part of the array. Any block but the last ends after a comma.
func (p *parser) parseArray() error {
	isEmpty := p.block.Offset == p.start && p.peek() == ']'
	for !isEmpty && !p.atEnd() {
		if err := p.addRecord(); err != nil {
			return err
		}
		if p.peek() != ',' {
			break
		}
		p.pos++
	}
	if !p.block.Last && p.atEnd() && bytes.HasSuffix(bytes.TrimRight(p.data, space), []byte(",")) {
		return nil
	}

	if p.peek() != ']' {
		return p.fail(p.unexpected("a comma or the ] that ends the array"))
	}
	p.pos++
	if !p.atEnd() || !p.block.Last {
		return p.fail("has more after the ] that ends the array")
	}
	return nil
}

// addRecord reads the record at the current position. In JSON Lines, a malformed one may become a flaw.
func (p *parser) addRecord() error {
	start, first := p.pos, len(p.tape.Tokens)
	p.tape.Offsets = append(p.tape.Offsets, p.block.Offset+int64(start))
	problem := p.record()
	if problem == "" && p.garbled && p.Garbled(p.data[start:p.pos]) >= 0 {
		problem = p.GarbledReason()
	}
	if problem == "" {
		p.tape.Rows = append(p.tape.Rows, int32(first))
		return nil
	}

	line, rest, isEnded := bytes.Cut(p.data[start:], []byte("\n"))
	if p.inArray || p.pos > start+len(line) && isIndented(line, rest) || leadsToNested(line, rest) {
		return p.fail(problem)
	}
	where := fmt.Sprint("line ", p.lines.At(start))
	flaw, err := p.BadRecord(where, problem, line)
	if err == nil && !isEnded {
		err = p.CutOff(where)
	}
	p.tape.Tokens, p.pos = p.tape.Tokens[:first], start+len(line)
	p.tape.AddFlaw(flaw)
	return err
}

func (p *parser) fail(problem string) error {
	return fault.New(fault.Unreadable, "line %d (byte %d) %s",
		p.lines.At(min(p.pos, len(p.data))), p.block.Offset+int64(p.pos), problem)
}

// isIndented reports whether a record goes on after its first line, as one does that is laid out for reading.
// Its lines cannot go to trash one by one: the objects within it would pass for records.
func isIndented(line, rest []byte) bool {
	return bytes.HasPrefix(line, []byte("{")) && bytes.HasPrefix(bytes.TrimLeft(rest, space), []byte(`"`))
}

// leadsToNested reports whether the next line starts an object within this line's record. It finds the records
// that isIndented cannot: those that are damaged on their first line, or have lost it.
func leadsToNested(line, rest []byte) bool {
	line, rest = bytes.TrimRight(line, space), bytes.TrimLeft(rest, "\r\n")
	next := bytes.TrimLeft(rest, space)
	isUnfinished := bytes.LastIndexAny(line, "[,:") == len(line)-1
	return isUnfinished && len(next) < len(rest) && bytes.HasPrefix(next, []byte("{"))
}
