package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
)

// A fix gives some rows of trash other values, by SQL. Only the columns that it sets pass through DuckDB.
type fix struct {
	*table
	columns []int
	// sql has a column that says which rows it is for, and then one for each of columns.
	sql string
}

// trashView is the name under which a fix's SQL finds its rows.
const trashView = "__trash"

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// newFix returns nil if the options have none.
func (t *table) newFix(options ReplayOptions) (*fix, error) {
	if len(options.Fix) == 0 && options.Where != "" {
		return nil, fault.New(fault.Value, "%s picks the rows for %s, which is not given. Rows that pass as they are "+
			"always move", fault.Either("where", "--where"), fault.Either("fix", "--set"))
	}
	if len(options.Fix) == 0 {
		return nil, nil
	}

	// A malformed line has no values to start from. The line breaks end any comment.
	where := fmt.Sprintf("coalesce((%s\n) AND coalesce(starts_with(%s, 'column \"'), true), false)",
		cmp.Or(options.Where, "true"), input.ParseErrorColumn)
	f, selected := &fix{table: t}, []string{where}
	// The query sees a chunk at a time, so a function across rows would give each chunk its own answer.
	// SQL allows none in WHERE, so each expression stands there too, in a condition that is always true.
	probes := []string{"true", where}
	for _, name := range slices.Sorted(maps.Keys(options.Fix)) {
		col, err := t.columnNamed(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(f.columns, col) {
			return nil, fault.New(fault.Value, "the column %q is set twice", t.fields[col].Name)
		}
		f.columns = append(f.columns, col)
		selected = append(selected, fmt.Sprintf("CASE WHEN %s THEN (%s\n) END", where, options.Fix[name]))
		probes = append(probes, fmt.Sprintf("(%s\n) IS NULL", options.Fix[name]))
	}
	f.sql = fmt.Sprintf(
		"SELECT %s FROM (SELECT *, row_number() OVER () AS __row FROM %s) AS %s WHERE %s ORDER BY __row",
		strings.Join(selected, ", "), trashView, identifier(t.Name), strings.Join(probes, " OR "))
	return f, nil
}

// apply has an entrant stand for a copy with the fixed values. The rows that have none keep their own, and so
// still stand against a fixed row that has their key.
func (f *fix) apply(e *entrant) error {
	in := e.Input
	in.Purpose = forStored
	return f.with(in, func(trash *input.Table) error {
		schema, err := ipc.EncodeSchema(trash.Schema())
		if err != nil {
			return err
		}
		q := Query{SQL: f.sql, Now: f.gate.Now, Views: f.views()}

		var mu sync.Mutex
		e.fixed = kernel.NewMask(int(e.rows))
		return f.mend(e, trash, func(chunk *format.Chunk, at format.Position) (map[int]arrow.ArrayData, error) {
			own := q
			own.Views = maps.Clone(q.Views)
			own.Views[trashView] = View{
				Terms: f.Terms, Schema: schema, Files: []ViewFile{{Input: in}}, Scratch: f.gate.scratch,
				From: at.Row(), To: at.Row() + int64(chunk.Len),
			}
			changed, fixed, err := f.evaluate(own, chunk.Len)
			if err != nil {
				return changed, err
			}
			for col, values := range changed {
				stored := chunk.Borrow(col).Decode()
				changed[col] = column.Overlay(stored, values, fixed)
				column.ReleaseAll([]arrow.ArrayData{stored, values})
			}

			mu.Lock()
			defer mu.Unlock()
			e.fixed.Paste(int(at.Row()), fixed.Bytes(), 0, chunk.Len)
			return changed, nil
		})
	})
}

// views returns those of the tables that the fix may name. Its query has its own table's name once in any case.
func (f *fix) views() map[string]View {
	views := map[string]View{}
	for _, other := range f.gate.tables {
		if strings.Count(strings.ToLower(f.sql), strings.ToLower(other.Name)) > strings.Count(f.Name, other.Name) {
			views[other.Name] = other.view(nil)
		}
	}
	return views
}

// evaluate returns the fixed columns of so many rows, and the rows that the fix is for and has values for.
func (f *fix) evaluate(q Query, rows int) (changed map[int]arrow.ArrayData, fixed kernel.Mask, _ error) {
	result, err := f.gate.readWhole(q)
	defer column.ReleaseAll(result)
	if err != nil {
		return nil, fixed, err
	}
	isComplete := len(result) == 1+len(f.columns) && result[0] != nil && result[0].Len() == rows
	if !isComplete || result[0].DataType().ID() != arrow.BOOL {
		return nil, fixed, fault.New(fault.Rule, "a fix must be one expression with one value for each row")
	}

	opener, err := f.opener(f.gate.Opener, forStored)
	changed, fixed = map[int]arrow.ArrayData{}, column.Bools(result[0]).Clone()
	for i := 0; i < len(f.columns) && err == nil; i++ {
		var unfit kernel.Mask
		changed[f.columns[i]], unfit, err = f.convert(result[1+i], f.fields[f.columns[i]], opener.Locale)
		fixed.AndNot(unfit)
	}
	return changed, fixed, err
}

func (f *fix) convert(
	data arrow.ArrayData, field arrow.Field, locale cell.Locale,
) (arrow.ArrayData, kernel.Mask, error) {
	nulls := func() arrow.ArrayData { return column.NewNulls(field.Type, data.Len()) }
	if valid := column.Validity(data); !valid.IsNil() && valid.Count() == 0 { // SQL's NULL has no type to speak of.
		return nulls(), kernel.Mask{}, nil
	}
	convert := castTo(field, data.DataType(), locale)
	if convert == nil {
		return nulls(), kernel.Mask{}, fault.New(fault.Rule, "the fix for %q gives %s, which cannot be converted "+
			"to %s without guessing or loss. CAST it", field.Name, data.DataType(), field.Type)
	}
	converted, unfit := convert(data)
	if unfit.Count() > 0 {
		f.gate.Opener.Run.Notes.Add(fmt.Sprintf("the fix for %q gives some values that do not fit %s, and their "+
			"rows stay in trash. round() or CAST makes them fit", field.Name, field.Type))
	}
	return converted, unfit, nil
}

// readWhole returns the columns of a query's result. They are nil if it has no rows.
func (g *gate) readWhole(q Query) ([]arrow.ArrayData, error) {
	opener := g.Opener.Apart()
	result, err := ask(opener, q)
	if err != nil {
		return nil, err
	}
	defer result.Close()

	request := format.Request{Columns: format.All(result.Schema().NumFields())}
	pieces, whole := make([][]arrow.ArrayData, len(request.Columns)), make([]arrow.ArrayData, len(request.Columns))
	readPart := func(chunks format.Chunks) (struct{}, error) { // One worker takes the parts in order.
		return struct{}{}, chunks(func(chunk *format.Chunk, _ format.Position) error {
			for col := range pieces {
				pieces[col] = append(pieces[col], chunk.Borrow(col).Decode())
			}
			return nil
		})
	}
	err = format.Gather(opener.Run, result, request, readPart, func(struct{}) {})
	for col, own := range pieces {
		defer column.ReleaseAll(own)
		if own != nil && err == nil {
			whole[col] = column.Concatenate(own)
		}
	}
	return whole, err
}
