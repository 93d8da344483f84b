package publish

import (
	"slices"
	"strings"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
)

// add gives the rows of a judged chunk to the groups of their files, and notes their numbers.
// columns is what fileColumns returns for the pass.
func (l *Lot) add(
	pass *filter.Pass, columns []int, chunk *format.Chunk, at format.Position, r Routing, into *groups,
) error {
	portions, err := l.divide(chunk, r.Clean)
	if err != nil {
		return err
	}
	if err := l.emitPassed(into, portions); err != nil {
		return err
	}
	var whole *parquetFile
	if len(portions) == 1 && portions[0].rows.Count == chunk.Len {
		whole = portions[0].file
	}
	isTaken, err := into.part.streak.take(chunk, whole, columns, into)
	if err != nil {
		return err
	}

	halves := filter.Halves{Clean: fanOut{l.places, portions, into}, NumbersRows: true}
	if r.Trash.Count() > 0 {
		halves.Trash, halves.TrashRows = into.of(l.trash.parquetFile), column.Select(r.Trash)
		portions = append(portions, portion{l.trash.parquetFile, halves.TrashRows})
	}
	if !isTaken {
		pass.Route(chunk, at, r.Masks, halves)
	}

	if into.numbers == nil {
		into.numbers = map[*parquetFile]*numberRuns{}
	}
	for _, p := range portions {
		if into.numbers[p.file] == nil {
			into.numbers[p.file] = &numberRuns{}
		}
		into.numbers[p.file].addRows(p.rows.Mask, r.Numbers, into.rows)
	}
	return nil
}

// emitPassed emits the large groups of partitions that a chunk has no rows of. Rows tend to come in the order of
// their partitions, so those are complete, and the room that they leave saves the next from being cut in two.
func (l *Lot) emitPassed(from *groups, portions []portion) error {
	for _, file := range slices.Clone(from.files) {
		if file == l.trash.parquetFile || from.byFile[file].IsSmall() ||
			slices.ContainsFunc(portions, func(p portion) bool { return p.file == file }) {
			continue
		}
		if err := from.emitAhead(file); err != nil {
			return err
		}
	}
	return nil
}

// fileColumns returns the pass's column for each of a clean file's.
func (l *Lot) fileColumns(pass *filter.Pass) (columns []int) {
	for i, col := range pass.DataColumns() {
		if l.places[i] >= 0 {
			columns = append(columns, col)
		}
	}
	return columns
}

// A portion is the rows of a chunk that go to one file.
type portion struct {
	file *parquetFile
	rows *column.Selection
}

// fanOut is the filter.Sink of a chunk's clean rows.
type fanOut struct {
	places   []int
	portions []portion
	into     *groups
}

// With more portions than this, each is likely to have few of a dictionary's entries.
const fewPortions = 8

func (f fanOut) Add(col int, v *column.Vector, _ *column.Selection) {
	place := f.places[col]
	for i := 0; place >= 0 && i < len(f.portions); i++ {
		group, rows := f.into.of(f.portions[i].file), f.portions[i].rows
		if v.Data != nil || len(f.portions) <= fewPortions {
			group.Add(place, v, rows)
			continue
		}
		// Given only these rows, the group can tell whether a table for the whole dictionary would pay.
		own := column.NewCoded(v.Type, v.Dict, column.Pick(v.Codes, rows), rows.Bits(v.Valid))
		group.Add(place, own, column.All(rows.Count))
		own.Release()
	}
}

var errTooManyPartitions = fault.New(fault.Misfit,
	"its rows fall into more than %d partitions. Partition by a column with fewer values", MaxPartitions)

// divide sorts some rows of a chunk by their partition.
func (l *Lot) divide(chunk *format.Chunk, rows kernel.Mask) (portions []portion, _ error) {
	if rows.Count() == 0 {
		return nil, nil
	}
	var columns []*column.Vector
	for _, col := range l.layout.PartitionBy {
		columns = append(columns, chunk.Borrow(col))
	}
	if columns == nil {
		file, err := l.fileFor(nil, 0)
		return []portion{{file, column.Select(rows)}}, err
	}

	codes, size := codesOf(columns)
	masks, firsts := make([]kernel.Mask, size), []int(nil)
	for row := range rows.Ones() {
		mask := &masks[codes[row]]
		if mask.IsNil() {
			if *mask, firsts = kernel.NewMask(chunk.Len), append(firsts, row); len(firsts) > MaxPartitions {
				return nil, errTooManyPartitions
			}
		}
		mask.Set(row)
	}
	for _, row := range firsts {
		file, err := l.fileFor(columns, row)
		if err != nil {
			return nil, err
		}
		portions = append(portions, portion{file, column.Select(masks[codes[row]])})
	}
	return portions, nil
}

// fileFor returns the file for the partition of a row.
func (l *Lot) fileFor(columns []*column.Vector, row int) (*parquetFile, error) {
	var segments []string
	partition := map[string][]byte{}
	for i, v := range columns {
		name, value := l.layout.Schema.Field(l.layout.PartitionBy[i]).Name, v.Row(row)
		segments, partition[name] = append(segments, segmentOf(name, value)), input.Constant(value)
		value.Release()
	}
	dir := strings.Join(segments, "/")

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byDir[dir] == nil {
		if len(l.byDir) == MaxPartitions {
			return nil, errTooManyPartitions
		}
		l.byDir[dir] = l.newFile(l.clean)
		l.byDir[dir].dir, l.byDir[dir].partition = dir, partition
	}
	return l.byDir[dir].parquetFile, nil
}
