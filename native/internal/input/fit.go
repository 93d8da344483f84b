package input

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/target"
)

// A Fit says how files get the opener's schema, where that is a contract's. Their partition keys count as columns.
type Fit struct {
	// Aliases holds the further names that a column may have in a file, by its own.
	Aliases map[string][]string
	// DropsExtra leaves out the columns that the schema lacks. Otherwise they are an error, which ends in Advice.
	DropsExtra bool
	Advice     string
	// Mask, unless empty, stands in reports for each cell that cannot be read, and in errors for names that may be
	// cells.
	Mask string
	// TakesTrash lets a file have the audit columns too.
	TakesTrash bool
	// Checks holds, by the name of a column, what else its values must meet to be readable.
	Checks map[string]Check
}

// A Check returns the rows whose values will not do, and why.
type Check func(*column.Vector) (failed kernel.Mask, problem string)

// WithFit returns an opener for the same call that reads with other options, and fits every table to a schema.
func (o *Opener) WithFit(options format.Options, schema []byte, fit *Fit) (*Opener, error) {
	c := o.config
	c.Options, c.Schema, c.Fit = options, schema, fit
	return NewOpener(c)
}

// PlaceOf returns the column of the opener's schema that a file's name stands for, or -1.
func (o *Opener) PlaceOf(name string) int {
	if o.schema == nil {
		return -1
	}
	if col := column.Match(o.fields, name); col >= 0 || o.config.Fit == nil {
		return col
	}
	isIt := func(alias string) bool { return column.Fold(alias) == column.Fold(name) }
	return slices.IndexFunc(o.fields, func(f arrow.Field) bool {
		return slices.ContainsFunc(o.config.Fit.Aliases[f.Name], isIt)
	})
}

// Among more absent columns than this, naming them does not help to find one that was renamed.
const mostAbsentNamed = 4

// fit completes the conversions that arrange has made. extra holds the file's columns that have found no place.
func (t *Table) fit(casts []conversion, extra []string) error {
	fit, fields := t.opener.config.Fit, t.opener.fields
	named := len(slices.DeleteFunc(slices.Clone(casts), func(c conversion) bool { return c.source < 0 }))
	if named == 0 && len(extra) > 0 { // Such names may be the values of a first row, and so are not repeated.
		return fault.New(fault.Misfit, "none of its columns is in the contract. It may be meant for another table, "+
			"or lack its header")
	}
	if fit.Mask != "" && named <= len(extra) {
		extra = slices.Repeat([]string{fit.Mask}, len(extra))
	}

	for _, key := range t.keys {
		switch col := t.opener.PlaceOf(key.Name); {
		case col < 0:
			extra = append(extra, key.Name)
		case casts[col].source < 0:
			if err := t.takeKey(&casts[col], key, fields[col]); err != nil {
				return err
			}
		}
	}
	for col, field := range fields {
		casts[col].check = fit.Checks[field.Name]
	}

	if len(extra) == 0 || fit.DropsExtra {
		return nil
	}
	var absent []string
	for col, c := range casts {
		if c.source < 0 && c.key == nil {
			absent = append(absent, fields[col].Name)
		}
	}
	problem := "the contract has no place for its column `" + strings.Join(extra, "`, nor for `") + "`"
	if len(absent) > 0 && len(absent) <= mostAbsentNamed {
		problem += ". It may have been renamed, as the file lacks `" + strings.Join(absent, "` and `") + "`"
	}
	return fault.New(fault.Misfit, "%s. %s", problem, fit.Advice)
}

func (t *Table) takeKey(c *conversion, key target.Key, field arrow.Field) error {
	if c.key = &key; key.Value == nil {
		return nil
	}
	if !utf8.ValidString(*key.Value) {
		return fault.New(fault.Misfit, "its partition key `%s` is not UTF-8", key.Name)
	}
	return t.convert(c, &arrow.Field{Name: field.Name, Type: arrow.BinaryTypes.String}, field.Type)
}

// keyColumn repeats a partition key's text. A malformed line is null throughout, as that is how it is known in trash.
func keyColumn(value string, raw *format.Chunk) *column.Vector {
	v := column.Repeat(value, raw.Len)
	for row, flaw := range raw.Flaws {
		if len(FlawedColumns(flaw.Reason)) > 0 {
			continue
		}
		if v.Valid.IsNil() {
			v.Valid = kernel.Filled(raw.Len, true)
		}
		v.Valid.Clear(row)
		v.Codes[row] = uint32(v.Dict.Len())
	}
	return v
}

// Absent returns the columns of the schema that the file does not have, and that are therefore null.
func (t *Table) Absent() (names []string) {
	for col, c := range t.casts {
		if c.source < 0 && c.key == nil {
			names = append(names, t.schema.Field(col).Name)
		}
	}
	return names
}

// IsRendered reports whether a column is converted from values that are no text. The raw text of one that does not
// fit is then our own spelling of it, whatever the options say.
func (t *Table) IsRendered(col int) bool {
	if t.casts == nil || t.casts[col].steps == nil || t.casts[col].source < 0 {
		return false
	}
	return !column.IsBytes(column.ValueType(t.source.Schema().Field(t.casts[col].source).Type))
}

// IsAsStored reports whether the file is Parquet, and no column of it has to be converted.
func (t *Table) IsAsStored() bool {
	return t.isParquet && !slices.ContainsFunc(t.casts, func(c conversion) bool { return c.steps != nil })
}

// UnfitReason words the flaw of a cell that cannot be given its column's type.
func UnfitReason(name string, t arrow.DataType) string {
	return cellReason(name, "the value does not fit "+fmt.Sprint(t))
}
