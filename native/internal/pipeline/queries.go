package pipeline

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/rule"
)

// A Query is SQL for Python to run. It comes back to ReadView for the rows of its tables, since those may be staged.
type Query struct {
	SQL   string          `json:"sql"`
	Now   int64           `json:"now"`
	Views map[string]View `json:"views"`
}

// A View is some rows of a table.
type View struct {
	Terms Terms `json:"terms"`
	// Schema is in IPC form. It is the table's, or that of its trash.
	Schema []byte     `json:"schema"`
	Files  []ViewFile `json:"files"`
	// From and To are as in format.Request, for each file.
	From int64 `json:"from_row"`
	To   int64 `json:"to_row"`
	// Scratch is as in a gate.
	Scratch string `json:"scratch"`
}

// A ViewFile has the rows of its input that are not in the bitmap Absent, which may be empty.
type ViewFile struct {
	Input  Input  `json:"input"`
	Absent []byte `json:"absent,omitempty"`
}

// view returns the table's clean rows, but for those of a delivery, which may be nil.
func (t *table) view(without *ledger.Delivery) View {
	v := View{Terms: t.Terms, Schema: t.Schema, Files: []ViewFile{}, Scratch: t.gate.scratch}
	for _, file := range t.filesOn(ledger.Clean) {
		if file.delivery != without {
			v.Files = append(v.Files, ViewFile{Input: t.inputOf(file, forStored)})
		}
	}
	return v
}

func ask(opener *input.Opener, q Query) (format.Source, error) {
	encoded, err := json.Marshal(q)
	if err != nil {
		return nil, err
	}
	return opener.OpenQuery(string(encoded))
}

// A judging says which rules a filter has, and what they see.
type judging struct {
	now     int64
	leftOut []int
	// A table that refers to itself does not see the rows of leaving, which may be nil, and sees those of entering.
	leaving  *ledger.Delivery
	entering []ViewFile
	// isShared is set if a cluster is to use the filter.
	isShared bool
	// isCheck leaves the source columns out of trash, and skipsErrors is as in filter.Settings.
	isCheck, skipsErrors bool
}

// filter runs the table's subqueries. The filter lasts as long as the opener's scratch area.
func (t *table) filter(opener *input.Opener, j judging) (*filter.Filter, error) {
	spec := t.spec
	spec.Settings.Now, spec.Settings.LeftOut = j.now, j.leftOut
	spec.Settings.WithSource, spec.Settings.SkipErrors = !j.isCheck, j.skipsErrors
	f, err := filter.Resume(opener, spec)
	if err != nil {
		return nil, err
	}
	return f, f.ReadParents(j.isShared, func(key rule.Key) (format.Source, bool, error) {
		q := Query{SQL: key.Query, Now: j.now, Views: map[string]View{}}
		for _, name := range t.Places.Subqueries[key.Query].Tables {
			parent, err := t.gate.table(name)
			if err = cmp.Or(err, t.gate.ledger.Load()); err != nil {
				return nil, false, err
			}
			view := parent.view(j.leaving)
			if parent == t && !key.IsNegated {
				view.Files = append(view.Files, j.entering...)
			}
			q.Views[name] = view
		}
		result, err := ask(opener, q)
		return result, slices.Contains(t.Places.Subqueries[key.Query].Tables, t.Name), err // Every table starts empty.
	})
}

// ReadView sends some columns of a view.
func ReadView(opener *input.Opener, view View, columns []string, out input.Output) error {
	defer opener.Run.Notes.Drain() // The call that the view is for has them too.
	opener = withScratch(opener, view.Scratch)
	d, err := new(Contract).design(opener, view.Terms)
	if err != nil {
		return err
	}
	whole, err := ipc.DecodeSchema(view.Schema)
	if err != nil {
		return err
	}
	var places []int
	var fields []arrow.Field
	for col, field := range whole.Fields() {
		if slices.Contains(columns, field.Name) {
			places, fields = append(places, col), append(fields, field)
		}
	}

	schema, request := arrow.NewSchema(fields, nil), format.Request{Columns: places, From: view.From, To: view.To}
	for _, file := range view.Files {
		own, err := d.opener(opener, file.Input.Purpose)
		if err != nil {
			return err
		}
		err = own.With(file.Input.file(), func(t *input.Table) error {
			if err := t.Infer(nil, 0); err != nil {
				return err
			}
			return sendRows(own, t, request, schema, file.Absent, out)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func sendRows(
	opener *input.Opener, t *input.Table, request format.Request, schema *arrow.Schema, absent []byte, out input.Output,
) error {
	work := func(chunk *format.Chunk, at format.Position, emit func(*input.Batch) error) error {
		present := input.Window(request, chunk, at)
		if len(absent) > 0 {
			present.AndNot(filter.MarksOf(absent, chunk, at))
		}
		rows := column.Select(present)
		batch := input.NewBatch(schema, rows.Count)
		defer batch.Release()
		for i, col := range request.Columns {
			batch.Add(i, chunk.Borrow(col), rows)
		}
		return emit(batch.Move())
	}
	take := func(batch *input.Batch) error { return out.Send(0, batch.Record()) }
	return format.Scan[*input.Batch]{Request: request, Work: format.PerChunk(work), Take: take}.Run(opener.Run, t)
}
