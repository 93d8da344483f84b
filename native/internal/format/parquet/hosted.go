package parquet

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/column"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/hosted"
)

// A hostedSource leaves the rows to pyarrow, and still describes the file from its footer. It mends two things
// that pyarrow reads otherwise than we do: ENUM, which it takes for bytes, and the nanoseconds of INT96.
type hostedSource struct {
	format.Source
	own    *source
	schema *arrow.Schema
	// retyped holds the columns whose type is not pyarrow's.
	retyped map[int]bool
	// twins is the number of columns if each follows once more with INT96 as nanoseconds, and otherwise 0.
	// Python sends those for a nested INT96, which no cursor of ours can read.
	twins int
}

func openHosted(own *source) (format.Source, error) {
	rows, err := hosted.Open(own.File, hosted.Parquet)
	if err != nil {
		return nil, err
	}
	s := &hostedSource{Source: rows, own: own, retyped: map[int]bool{}}
	fields := rows.Schema().Fields()
	if len(fields) == 2*len(own.columns) {
		s.twins = len(own.columns)
		fields = fields[:s.twins]
	}
	for col := range min(len(fields), len(own.columns)) {
		rest := own.columns[col].elements
		if mended := enumsAsText(fields[col].Type, &rest); mended != nil {
			fields[col].Type, s.retyped[col] = mended, true
		}
	}
	s.schema = arrow.NewSchema(fields, new(rows.Schema().Metadata()))
	return s, nil
}

// enumsAsText consumes the leaves of a type. It returns the type with text for each ENUM, or nil if it has none.
func enumsAsText(t arrow.DataType, rest *[]element) arrow.DataType {
	nested, isNested := t.(arrow.NestedType)
	if !isNested {
		for len(*rest) > 0 {
			e := &(*rest)[0]
			*rest = (*rest)[1:]
			if e.logical.kind == logicalEnum && t.ID() == arrow.BINARY {
				return arrow.BinaryTypes.String
			} else if e.physical != typeGroup {
				break
			}
		}
		return nil
	}

	fields, changed := nested.Fields(), false
	for i := range fields {
		if mended := enumsAsText(fields[i].Type, rest); mended != nil {
			fields[i].Type, changed = mended, true
		}
	}
	if !changed {
		return nil
	}
	return column.WithFields(nested, fields)
}

func (s *hostedSource) Schema() *arrow.Schema                 { return s.schema }
func (s *hostedSource) Rows() int64                           { return s.own.Rows() }
func (s *hostedSource) Locators() []format.Locator            { return s.own.Locators() }
func (s *hostedSource) Extremes(int) (arrow.ArrayData, int64) { return nil, 0 }

func (s *hostedSource) Close() {
	s.Source.Close()
	s.own.Close()
}

// Scan relies on pyarrow's parts to know their rows, and not to cross a row group.
func (s *hostedSource) Scan(request format.Request) (func() (*format.Part, error), int64, error) {
	next, firstRow, err := s.Source.Scan(request)
	place := &scan{source: s.own, row: firstRow}
	return func() (*format.Part, error) {
		part, err := next()
		if part != nil {
			place.seekGroup(place.row)
			s.mendPart(part, place.flatReader(request))
			place.row += part.Rows
		}
		return part, err
	}, firstRow, err
}

// flatReader returns a reader of flat columns, from the scan's row on, that reads page by page.
func (sc *scan) flatReader(request format.Request) *partReader {
	s := sc.source
	if sc.directories == nil {
		sc.directories = make([]directory, len(s.columns))
	}
	group := &s.groups[sc.index]
	return &partReader{
		source: s, request: request, index: sc.index, group: group, directories: sc.directories,
		from: sc.row - sc.base, wanted: group.rows, unclaim: func() {}, view: s.file, cursors: map[int]*cursor{},
	}
}

// mendPart changes the chunks of a part, whose rows r starts at.
func (s *hostedSource) mendPart(part *format.Part, r *partReader) {
	read := part.Read
	part.Read = func(yield func(*format.Chunk) error) error {
		defer r.release()
		return read(func(chunk *format.Chunk) error {
			r.to = r.from + int64(chunk.Len)
			s.mendChunk(chunk, r)
			err := yield(chunk)
			r.from = r.to
			return err
		})
	}
}

func (s *hostedSource) mendChunk(chunk *format.Chunk, r *partReader) {
	load := chunk.Load
	retyped := func(col int) *column.Vector {
		v := load(col)
		if !s.retyped[col] {
			return v
		}
		defer v.Release()
		return column.Own(relabel(v.Data, s.schema.Field(col).Type))
	}
	hasTwin := func(col int) bool { return col < s.twins && r.columns[col].hasInt96() }
	exact := func(col int) (_ *column.Vector, isFiner bool) {
		micros, nanos := retyped(col), load(s.twins+col)
		defer micros.Release()
		defer nanos.Release()
		data, isFiner := restoreInt96(micros.Data, nanos.Data)
		return column.Own(data), isFiner
	}

	chunk.Load = func(col int) *column.Vector {
		if hasTwin(col) {
			v, isFiner := exact(col)
			if v.Release(); isFiner {
				s.own.warnOfRounding()
			}
		}
		return retyped(col)
	}
	if r.request.Verbatim {
		chunk.LoadVerbatim = func(col int) (v *column.Vector) {
			if hasTwin(col) {
				v, _ = exact(col)
			} else if col < len(r.columns) && r.isFlat(col) {
				v = r.loadVerbatim(col, r.from, r.to)
			}
			return v
		}
	}
}

// relabel returns data under a type with the same layout at every depth.
func relabel(data arrow.ArrayData, t arrow.DataType) arrow.ArrayData {
	if t.ID() == arrow.DICTIONARY {
		data.Retain()
		return data
	}
	var children []arrow.ArrayData
	for i, child := range data.Children() {
		children = append(children, relabel(child, t.(arrow.NestedType).Fields()[i].Type))
	}
	defer column.ReleaseAll(children)
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
