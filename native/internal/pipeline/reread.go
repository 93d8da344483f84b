package pipeline

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/csv"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
)

// readAgain has an entrant stand for a copy of its trash, in which what can be read today has its value and no flaw.
// It returns the file's past.
func (t *table) readAgain(e *entrant) (p past, err error) {
	err = t.with(t.inputOf(*e.stored, forStored), func(trash *input.Table) error {
		s, err := e.stored.check(trash)
		if p = s.Past; err != nil || p.Reading == nil || p.Reading.Digest == t.readingDigest() {
			return err
		}
		opener, err := t.opener(t.gate.Opener, forReleased)
		if err != nil {
			return err
		}
		r := &rereader{table: t, opener: opener, file: e.Rel, how: p.Reading, schema: trash.Schema()}
		return t.mend(e, trash, r.change)
	})
	return p, err
}

// mend has an entrant stand for a changed copy of a table.
func (t *table) mend(e *entrant, from *input.Table, change publish.Change) error {
	copied := publish.Copy{Key: t.gate.stagingKey(), Codec: t.layout.Codec, Stamp: from.Stamp(), Change: change}
	_, err := copied.Write(t.gate.Opener, from)
	e.Path = ledger.Name(copied.Key)
	return err
}

// A rereader reads the raw text in one file of trash.
type rereader struct {
	*table
	opener *input.Opener
	file   ledger.Name
	how    *reading
	schema *arrow.Schema
}

// patches holds new values by column and row, each as an array of one row.
type patches map[int]map[int]arrow.ArrayData

func (p patches) set(col, row int, value arrow.ArrayData) {
	if p[col] == nil {
		p[col] = map[int]arrow.ArrayData{}
	}
	p[col][row] = value
}

func (p patches) release() {
	for _, values := range p {
		for _, value := range values {
			value.Release()
		}
	}
}

func textOf(text string, isNull bool) arrow.ArrayData {
	return column.NewTexts(arrow.BinaryTypes.String, 1, kernel.Filled(1, !isNull), func(int) []byte {
		return []byte(text)
	})
}

func (r *rereader) change(chunk *format.Chunk, _ format.Position) (map[int]arrow.ArrayData, error) {
	reasonColumn := r.schema.FieldIndices(input.ParseErrorColumn)[0]
	rawColumn := r.schema.FieldIndices(input.RawColumn)[0]
	reasons, raws := chunk.Borrow(reasonColumn).Decode(), chunk.Borrow(rawColumn).Decode()
	defer reasons.Release()
	defer raws.Release()

	p := patches{}
	defer p.release()
	for row := range kernel.Filled(chunk.Len, true).And(column.Validity(reasons)).Ones() {
		flaw := format.Flaw{Reason: string(column.Texts(reasons)(row)), Raw: string(column.Texts(raws)(row))}
		if names := input.FlawedColumns(flaw.Reason); names != nil {
			flaw = r.readCells(chunk, row, names, flaw, p)
		} else {
			flaw = r.readLine(row, flaw, p)
		}
		p.set(reasonColumn, row, textOf(flaw.Reason, flaw.Reason == ""))
		p.set(rawColumn, row, textOf(flaw.Raw, flaw.Reason == ""))
	}

	changed := map[int]arrow.ArrayData{}
	for col, values := range p {
		data := chunk.Borrow(col).Decode()
		defer data.Release()
		changed[col] = column.Patch(data, values)
	}
	return changed, r.opener.Run.Err()
}

// readCells patches the cells of a row that can be read, and returns the flaw of the others under today's names.
func (r *rereader) readCells(chunk *format.Chunk, row int, names []string, flaw format.Flaw, p patches) format.Flaw {
	texts := strings.Split(flaw.Raw, "\n")
	if len(names) == 1 {
		texts = []string{flaw.Raw}
	}
	isGone := func(name string) bool { return r.opener.PlaceOf(name) < 0 }
	if len(texts) != len(names) || slices.ContainsFunc(names, isGone) {
		return flaw // It cannot be told which text is whose.
	}

	left := &format.Chunk{}
	for i, name := range names {
		col := r.opener.PlaceOf(name)
		field := r.fields[col]
		if !arrow.IsNested(field.Type.ID()) && chunk.Borrow(col).Validity().Allows(row) {
			continue // It was too long for a partition, which is checked again.
		}
		if value := readCell(texts[i], field, r.how.localeOf(name, r.opener.Locale)); value != nil {
			p.set(col, row, value)
		} else {
			left.AddFlaw(0, format.Flaw{Reason: input.UnfitReason(field.Name, field.Type), Raw: texts[i]})
		}
	}
	return left.Flaws[0]
}

// escapedByte is how trash has one that is not UTF-8.
var escapedByte = regexp.MustCompile(`\\x[89a-f][0-9a-f]`)

// readCell returns nil if the text is no value of the field's type, or an unclear one.
func readCell(text string, field arrow.Field, locale cell.Locale) (value arrow.ArrayData) {
	convert := castTo(field, arrow.BinaryTypes.String, locale)
	if convert == nil || escapedByte.MatchString(text) {
		return nil
	}
	data := textOf(text, false)
	defer data.Release()
	_ = fault.Guard(func() error { // It panics at an unclear cell.
		converted, failed := convert(data)
		if value = converted; failed.Count() > 0 {
			converted.Release()
			value = nil
		}
		return nil
	})
	return value
}

// readLine patches a whole row if its line is no longer malformed, and returns the flaw that it then has.
func (r *rereader) readLine(row int, flaw format.Flaw, p patches) format.Flaw {
	isCutOff := strings.Contains(flaw.Reason, "cut off") // On its own it would pass for a short line.
	if isCutOff || r.how.needsItsFile(flaw.Raw, r.opener.Locale) {
		return flaw
	}
	header, options, isDelimited := csv.Recreate(r.how.Inferred, r.opener.Options())
	line := escapedByte.ReplaceAllStringFunc(flaw.Raw, func(escaped string) string {
		code, _ := strconv.ParseUint(escaped[2:], 16, 8) // The pattern has two digits.
		return string([]byte{byte(code)})
	})
	if line == flaw.Raw || options.Encoding == "" {
		options.Encoding = "utf-8"
	}

	files, in := memory.New(), Input{Path: ledger.Name("/" + store.Base(string(r.file))), Keys: r.keysOf(r.file)}
	files.Put(string(in.Path), header+line+"\n")
	opener, err := r.opener.WithStore(files).Apart().WithOptions(options)
	if err != nil {
		return flaw
	}
	// Whatever goes wrong, the line has not been read.
	_ = opener.With(in.file(), func(t *input.Table) error {
		if err := t.Infer(nil, 0); err != nil {
			return err
		}
		if now, _, _ := csv.Recreate(t.Inferred(), options); isDelimited && now != header {
			return nil // Its cells have been given other columns.
		}
		return readOnlyRow(t, func(chunk *format.Chunk) {
			if flaw = chunk.Flaws[0]; flaw.Reason != "" {
				flaw.Reason = fault.Word(flaw.Reason).Python
			}
			for col := range r.fields {
				p.set(col, row, chunk.Borrow(col).Decode())
			}
		})
	})
	return flaw
}

// readOnlyRow calls take if a table has just one row, and that is no malformed line.
func readOnlyRow(t *input.Table, take func(*format.Chunk)) error {
	next, _, err := t.Scan(format.Request{Columns: format.All(t.Schema().NumFields())})
	if err != nil {
		return err
	}
	part, err := next()
	if part == nil {
		return err
	}
	return part.Read(func(chunk *format.Chunk) error {
		reason := chunk.Flaws[0].Reason
		if part.Last && chunk.Len == 1 && (reason == "" || input.FlawedColumns(reason) != nil) {
			take(chunk)
		}
		return nil
	})
}
