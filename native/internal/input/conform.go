package input

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cast"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/target"
)

// A conversion makes one column of the table from the source.
type conversion struct {
	// source is -1 for a column that the file lacks. key, unless nil, then gives its value.
	source int
	key    *target.Key
	// steps convert the values in turn. check, unless nil, sees the result.
	steps []cast.Func
	check Check
	// guessed is set while the spelling that the steps read text in may be wrong.
	guessed bool
	// required columns send a row with a null to trash.
	required bool
	// doubt is why the text cannot be converted. It counts only once the types are inferred, when a scan starts.
	doubt error
}

// conformSchema works out the schema from the source's.
func (t *Table) conformSchema() error {
	o, read := t.opener, t.source.Schema()
	if read.NumFields() > format.MaxColumns {
		return fault.New(fault.Unreadable, "it has %d columns, more than the limit of %d", read.NumFields(),
			format.MaxColumns)
	}
	t.schema, t.casts = read, nil
	if o.types == nil && o.schema == nil {
		return nil
	}
	fields := read.Fields()
	casts := make([]conversion, read.NumFields())
	for i := range fields {
		casts[i].source = i
		if kind := o.typeOf(fields[i].Name); kind != nil {
			if err := t.convert(&casts[i], &fields[i], kind); err != nil {
				return err
			}
		}
	}
	for _, named := range o.types {
		if !o.Options().OneType && column.Match(fields, named.Name) < 0 &&
			(t.inferrer == nil || t.inferrer.NamesInferred()) {
			o.Run.Notes.Add(fmt.Sprintf("column_types names the column %q, which is not in", named.Name), t.Path)
		}
	}
	t.schema = arrow.NewSchema(fields, new(read.Metadata()))
	t.casts = casts
	if o.schema != nil {
		return t.arrange(fields)
	}
	return nil
}

// convert adds the step that gives a field another type, unless it has that already.
func (t *Table) convert(c *conversion, field *arrow.Field, to arrow.DataType) error {
	if arrow.TypeEqual(field.Type, to, arrow.CheckMetadata()) && field.Type.String() == to.String() {
		return nil
	}
	origin := cast.Origin{Name: field.Name, Spelling: t.sourceSpelling(c.source)}
	if doubt := origin.Doubt(column.ValueType(to)); doubt != nil && c.doubt == nil {
		c.doubt = fault.New(fault.Misfit, "%s", fault.From(doubt).Message)
	}
	step := cast.New(field.Type, to, origin)
	if step == nil {
		return fault.New(fault.Misfit, "column %q is %s, which cannot be converted to %s without guessing or loss",
			field.Name, field.Type, to)
	}
	c.steps = append(c.steps, step)
	c.guessed = origin.Guessed
	field.Type = to
	field.Nullable = true
	return nil
}

// arrange rearranges the columns into the opener's schema. Trash keeps its audit columns, after the others.
func (t *Table) arrange(fields []arrow.Field) error {
	fit, wanted := t.opener.config.Fit, t.opener.schema.Fields()
	casts := slices.Repeat([]conversion{{source: -1}}, len(wanted))
	isTrash := IsTrash(t.schema) && (fit == nil || fit.TakesTrash)

	var extra []string
	for i, field := range fields {
		j := t.opener.PlaceOf(field.Name)
		if j < 0 && isTrash && IsAuditColumn(t.schema, field.Name) {
			j = len(wanted)
			wanted, casts = append(wanted, field), append(casts, conversion{source: -1})
		}
		isFree := j >= 0 && casts[j].source < 0
		switch {
		case !isFree && fit == nil:
			return fault.New(fault.Misfit,
				"its column %q has no place in the schema, so its values would be lost. Add it to the schema",
				field.Name)
		case j < 0:
			extra = append(extra, field.Name)
			continue
		case !isFree:
			return fault.New(fault.Misfit, "two of its columns stand for `%s`, and one would be lost", wanted[j].Name)
		case fit != nil:
			field.Name = wanted[j].Name
		}
		casts[j] = t.casts[i]
		if err := t.convert(&casts[j], &field, wanted[j].Type); err != nil {
			return err
		}
	}

	for j := range casts {
		casts[j].required = !wanted[j].Nullable
	}
	if fit != nil {
		if err := t.fit(casts, extra); err != nil {
			return err
		}
	}

	metadata := t.opener.schema.Metadata()
	if rules, ok := t.schema.Metadata().GetValue(RulesKey); ok && isTrash {
		metadata = arrow.NewMetadata(append(slices.Clone(metadata.Keys()), RulesKey),
			append(slices.Clone(metadata.Values()), rules))
	}
	t.schema, t.casts = arrow.NewSchema(wanted, &metadata), casts
	return nil
}
