package rule

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/task"
)

// A script in testdata is a series of tables, each followed by rules and what they give:
//
//	table                         starts a table
//	column name | type | [JSON]   adds a column. A fourth part is its cell.Spelling as JSON
//	rule => 0 2                   passes those rows, or none for "-", without a warning
//	rule => 0 2 ~ text            passes them with one warning, which has that text in it
//	rule => ! text                is an error with that text in it
//
// A rule may start with "allow_null: ". now() is testNow.
// Each rule is judged whole and row by row, on plain and on dictionary-encoded text.
func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no scripts")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			live := mem.Live()
			runScript(t, path)
			if leaked := mem.Live() - live; leaked != 0 {
				t.Errorf("%d bytes have leaked", leaked)
			}
		})
	}
}

func runScript(t *testing.T, path string) {
	script, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var current table
	for i, line := range strings.Split(string(script), "\n") {
		switch rule, want, isRule := strings.Cut(line, " => "); {
		case line == "" || line[0] == '#':
		case line == "table":
			current = nil
		case strings.HasPrefix(line, "column "):
			current = append(current, parseColumn(t, strings.TrimPrefix(line, "column ")))
		case isRule:
			rule = strings.TrimSpace(rule)
			got := current.judge(rule, current.rows(), false)
			if !matches(got, want) {
				t.Errorf("%s:%d: %s\n got: %s\nwant: %s", path, i+1, rule, got, want)
			}
			for _, other := range []string{current.judge(rule, 1, false), current.judge(rule, 2, true)} {
				if other != got {
					t.Errorf("%s:%d: %s\n   whole: %s\nin parts: %s", path, i+1, rule, got, other)
				}
			}
		default:
			t.Fatalf("%s:%d: cannot read %q", path, i+1, line)
		}
	}
}

func matches(got, want string) bool {
	if text, isError := strings.CutPrefix(want, "! "); isError {
		return strings.HasPrefix(got, "! ") && strings.Contains(got, text)
	}
	rows, warning, warns := strings.Cut(want, " ~ ")
	parts := strings.Split(got, " ~ ")
	if !warns {
		return got == rows
	}
	return len(parts) == 2 && parts[0] == rows && strings.Contains(parts[1], warning)
}

type testColumn struct {
	field    arrow.Field
	data     arrow.ArrayData
	spelling cell.Spelling
}

var (
	categories = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	testTypes  = map[string]arrow.DataType{
		"null": arrow.Null, "bool": arrow.FixedWidthTypes.Boolean,
		"int8": arrow.PrimitiveTypes.Int8, "int": arrow.PrimitiveTypes.Int64, "uint": arrow.PrimitiveTypes.Uint64,
		"float32": arrow.PrimitiveTypes.Float32, "float": arrow.PrimitiveTypes.Float64,
		"decimal": &arrow.Decimal128Type{Precision: 30, Scale: 2},
		"text":    arrow.BinaryTypes.String, "uuid": &arrow.FixedSizeBinaryType{ByteWidth: 16},
		"date": arrow.FixedWidthTypes.Date32, "time": arrow.FixedWidthTypes.Time32s,
		"timestamp": &arrow.TimestampType{Unit: arrow.Microsecond}, "seconds": arrow.FixedWidthTypes.Duration_s,
		"new-york":  &arrow.TimestampType{Unit: arrow.Second, TimeZone: "America/New_York"},
		"sao-paulo": &arrow.TimestampType{Unit: arrow.Second, TimeZone: "America/Sao_Paulo"},
		"list":      arrow.ListOf(arrow.PrimitiveTypes.Int64),
		"words":     arrow.ListOf(arrow.BinaryTypes.String), "floats": arrow.ListOf(arrow.PrimitiveTypes.Float32),
		"struct": arrow.StructOf(arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true},
			arrow.Field{Name: "s", Type: arrow.BinaryTypes.String, Nullable: true}),
	}
)

func parseColumn(t *testing.T, line string) (c testColumn) {
	parts := strings.Split(line, " | ")
	if len(parts) > 3 {
		if err := json.Unmarshal([]byte(parts[3]), &c.spelling); err != nil {
			t.Fatal(line, err)
		}
	}
	fromJSON := func(kind arrow.DataType, values string) arrow.Array {
		made, _, err := array.FromJSON(memory.DefaultAllocator, kind, strings.NewReader(values))
		if err != nil {
			t.Fatal(line, err)
		}
		return made
	}

	// The type of ordered categories is their list, and their values are positions in it.
	if kind := strings.TrimSpace(parts[1]); kind[0] == '[' {
		ordered := *categories
		ordered.Ordered = true
		codes, names := fromJSON(ordered.IndexType, parts[2]), fromJSON(ordered.ValueType, kind)
		c.data = array.NewDictionaryArray(&ordered, codes, names).Data()
	} else {
		c.data = fromJSON(testTypes[kind], parts[2]).Data()
	}
	c.field = arrow.Field{Name: strings.TrimSpace(parts[0]), Type: c.data.DataType(), Nullable: true}
	if c.field.Type.ID() == arrow.FIXED_SIZE_BINARY {
		c.field.Metadata = arrow.MetadataFrom(map[string]string{"ARROW:extension:name": "arrow.uuid"})
	}
	return c
}

// A table is the Columns of its rules.
type table []testColumn

func (tb table) rows() int      { return tb[0].data.Len() }
func (tb table) String() string { return "the table" }

func (tb table) fields() (fields []arrow.Field) {
	for _, c := range tb {
		fields = append(fields, c.field)
	}
	return fields
}

func (tb table) Names() []string { return Names(tb.fields()) }

func (tb table) Has(name string) bool {
	return slices.ContainsFunc(tb.Names(), func(own string) bool { return column.Fold(own) == column.Fold(name) })
}

var testNow = time.Date(2025, 3, 10, 2, 30, 0, 0, time.UTC)

// judge returns what a rule gives, as a script writes it.
func (tb table) judge(rule string, chunkRows int, coded bool) string {
	var passed []string
	var notes task.Notes
	err := fault.Guard(func() error {
		expression, allowNull := strings.CutPrefix(rule, "allow_null: ")
		set, err := Compile([]Rule{{Expression: expression, AllowNull: allowNull}},
			Options{OnMissing: MissingIsError, Now: testNow}, tb)
		if err != nil {
			return err
		}
		spelling := func(col int) cell.Spelling { return tb[col].spelling }
		program, err := set.Bind(Scope{Name: "the table", Fields: tb.fields(), Spelling: spelling})
		if err != nil {
			return err
		}
		for from := 0; from < tb.rows(); from += chunkRows {
			for _, row := range tb.chunk(from, min(from+chunkRows, tb.rows()), coded).passing(program) {
				passed = append(passed, fmt.Sprint(from+row))
			}
		}
		program.WarnOfRules(&notes)
		program.WarnOfCells(&notes)
		return nil
	})

	switch {
	case fault.Is(err, fault.Rule):
		return "! " + err.Error()
	case err != nil:
		return "crashed: " + err.Error()
	case passed == nil:
		passed = []string{"-"}
	}
	return fault.Word(strings.Join(append([]string{strings.Join(passed, " ")}, notes.Warnings()...), " ~ ")).Python
}

type chunk []*column.Vector

// chunk returns some rows. Coded text keeps the entries of all rows, as the dictionaries of files do.
func (tb table) chunk(from, to int, coded bool) (vectors chunk) {
	for _, c := range tb {
		if !coded || c.field.Type.ID() != arrow.STRING {
			vectors = append(vectors, column.Own(column.Slice(c.data, from, to)))
			continue
		}
		all := column.Categorize(categories, c.data)
		encoded := all.Take(column.All(tb.rows()))
		vectors = append(vectors, column.Own(column.Slice(encoded, from, to)))
		encoded.Release()
		all.Release()
	}
	return vectors
}

func (c chunk) Rows() int                   { return c[0].Rows() }
func (c chunk) Borrow(i int) *column.Vector { return c[i] }
func (c chunk) Marks(int) kernel.Mask       { return kernel.NewMask(c.Rows()) }
func (c chunk) Outline(int) column.Outline  { return column.Outline{} }

// passing judges the chunk, and releases it.
func (c chunk) passing(program *Program) []int {
	for _, v := range c {
		defer v.Release()
	}
	verdicts := program.Judge(c)
	defer verdicts.Release()
	return slices.Collect(verdicts.Rejected.Not().Ones())
}
