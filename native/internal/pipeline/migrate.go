package pipeline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
)

// fitShape refuses a table whose files no longer fit its terms, unless it is to migrate them.
func (t *table) fitShape(migrates bool) error {
	shape := t.shape()
	changes := describeChanges(t.head.Shape, shape)
	if changes == nil {
		return nil
	}
	if totals := t.head.Totals; totals.CleanRows+totals.TrashRows > 0 {
		if !migrates {
			return t.gate.Contract.mistake(t.place(""),
				"it has changed since its files were written: %s. Use %s to rewrite clean and trash, or undo that",
				strings.Join(changes, "; "), fault.Either("run(migrate=True)", "run --migrate"))
		}
		if err := t.migrate(); err != nil {
			return err
		}
		t.isMigrated = true
	}
	t.head.Shape = shape
	return nil
}

func describeChanges(old, now ledger.Shape) (changes []string) {
	if old.Columns == nil {
		return []string{"they were written for other columns, partitions or keys"}
	}
	compare := func(what string, old, now []string) {
		without := func(these, those []string) string {
			isShared := func(s string) bool { return slices.Contains(those, s) }
			return strings.Join(slices.DeleteFunc(slices.Clone(these), isShared), ", ")
		}
		switch lost, gained := without(old, now), without(now, old); {
		case slices.Equal(old, now):
		case lost == "" && gained == "":
			changes = append(changes, what+" has another order")
		case lost == "":
			changes = append(changes, what+" has gained "+gained)
		case gained == "":
			changes = append(changes, what+" has lost "+lost)
		default:
			changes = append(changes, what+" has "+gained+" in place of "+lost)
		}
	}
	compare("the list of columns", asInContracts(old.Columns), asInContracts(now.Columns))
	compare("partition_by", old.PartitionBy, now.PartitionBy)
	compare("the list of keys", old.Unique, now.Unique)
	return changes
}

// arrowText is how a Shape has the type that a contract calls string. The column's name comes before it.
var arrowText = regexp.MustCompile(`([ <](?:large_)?)utf8\b`)

func asInContracts(columns []string) (spelled []string) {
	for _, each := range columns {
		spelled = append(spelled, arrowText.ReplaceAllString(each, "${1}string"))
	}
	return spelled
}

// migrate rewrites every file. Only what clean can no longer hold moves to trash: the losers of a key, a null in a
// required column, and a value that is too long for its partition.
func (t *table) migrate() error {
	if err := t.enter(); err != nil {
		return err
	}
	run := t.gate.Opener.Run
	clean, trash := t.entrantsOn(ledger.Clean, forEntering), t.entrantsOn(ledger.Trash, forStored)
	all := slices.Concat(clean, trash)
	if err := run.Each(len(all), func(i int) error { return t.checkValues(all[i]) }); err != nil {
		return err
	}

	judged := slices.Concat(t.uniqueRules(), t.requiredRules())
	if _, err := t.judgeTogether(judging{now: t.gate.Now, leftOut: t.rulesBut(judged...)}, clean, nil); err != nil {
		return err
	}
	moved, err := t.split(clean)
	if err != nil {
		return err
	}
	if moved > 0 {
		run.Notes.Add("the migration has moved rows that clean can no longer hold to trash",
			fmt.Sprintf("%s of %s", plural(moved, "row"), t.Name))
	}

	pieces := make([]publish.Piece, len(trash))
	err = run.Each(len(trash), func(i int) (err error) {
		pieces[i], err = t.migrateTrash(trash[i])
		return err
	})
	for i := 0; i < len(trash) && err == nil; i++ {
		t.exchange(trash[i].stored.delivery, []ledger.File{trash[i].stored.File}, pieces[i:i+1])
	}
	t.head.Changes++
	t.gate.ledger.Total()
	return err
}

// migrateTrash copies a file, which keeps its codes and the rules that they are by.
func (t *table) migrateTrash(e *entrant) (piece publish.Piece, err error) {
	piece = publish.Piece{Key: t.gate.stagingKey(), IsTrash: true, Rows: e.rows}
	err = t.with(e.Input, func(trash *input.Table) error {
		old, err := e.stored.check(trash)
		if err != nil {
			return err
		}
		s := t.newStamp(old.Delivery, old.DeliveryRows)
		s.Past = old.Past
		stamp := s.with(publish.Facts{IsTrash: true, Rows: e.rows})
		piece.Size, err = publish.Copy{Key: piece.Key, Codec: t.layout.Codec, Stamp: stamp}.Write(t.gate.Opener, trash)
		return err
	})
	return piece, err
}

// checkValues fails if today's columns would lose or change a value of a file.
func (t *table) checkValues(e *entrant) error {
	today, err := t.opener(t.gate.Opener, forStored)
	if err != nil {
		return err
	}
	asStored, err := t.gate.Opener.WithOptions(format.Options{Format: "parquet"})
	if err != nil {
		return err
	}
	return asStored.With(e.file(), func(stored *input.Table) error {
		var doubtful []int
		for col, field := range stored.Schema().Fields() {
			place := today.PlaceOf(field.Name)
			isRemoved := place < 0 && !slices.Contains(input.AuditColumns, field.Name)
			if isRemoved || place >= 0 && !arrow.TypeEqual(field.Type, t.fields[place].Type) {
				doubtful = append(doubtful, col)
			}
		}
		if doubtful == nil {
			return nil
		}
		return stored.Read(format.Request{}, doubtful, func(batch *input.Batch) error {
			for i, data := range batch.Columns {
				if problem := t.loss(today, batch.Schema.Field(i), data); problem != "" {
					return fault.New(fault.Value, "the table %q cannot be migrated, and nothing was changed: %s",
						t.Name, problem)
				}
			}
			return nil
		})
	})
}

// loss says what today's columns would do to some stored values, or nothing if they keep them.
func (t *table) loss(today *input.Opener, stored arrow.Field, data arrow.ArrayData) string {
	present := kernel.Filled(data.Len(), true).And(column.Validity(data))
	place := today.PlaceOf(stored.Name)
	if place < 0 && present.Count() > 0 {
		return fmt.Sprintf("the values of `%s` would be lost. Keep that column, or make its name an alias of the "+
			"new one", stored.Name)
	}
	if place < 0 {
		return ""
	}

	to := t.fields[place].Type
	convert := castTo(t.fields[place], stored.Type, today.Locale)
	if convert == nil || arrow.IsNested(to.ID()) && textsIn(to) < textsIn(stored.Type) {
		return fmt.Sprintf("`%s` is %s, which cannot be converted to %s without guessing or loss", stored.Name,
			stored.Type, to)
	}
	converted, failed := convert(data)
	defer converted.Release()
	changed := kernel.Filled(data.Len(), true).And(column.Validity(converted)).Not().And(present).Or(failed)
	if column.IsText(stored.Type) && (arrow.IsInteger(to.ID()) || arrow.IsDecimal(to.ID()) || column.IsFloat(to)) {
		textOf := column.Texts(data)
		isCode := func(row int) bool { return present.Has(row) && !isPlainNumber(textOf(row), today.Locale) }
		changed.Or(kernel.MaskOf(data.Len(), isCode))
	}
	for row := range changed.Ones() {
		return fmt.Sprintf("`%s` has values such as %.60q that would change as %s", stored.Name,
			column.Render(data)(nil, row), to)
	}
	return ""
}

var plainNumber = regexp.MustCompile(`^-?(?:0|[1-9][0-9]*)(?:([.,])[0-9]+)?(?:[eE][-+]?[0-9]+)?$`)

// isPlainNumber reports whether a number loses nothing of a text, as it would of 007, +49, $5 or a mark between groups.
func isPlainNumber(text []byte, locale cell.Locale) bool {
	match := plainNumber.FindSubmatch(text)
	return match != nil && (match[1] == nil || (match[1][0] == ',') == locale.Comma)
}

// textsIn counts the parts of a type that are text.
func textsIn(t arrow.DataType) (count int) {
	if nested, isNested := t.(arrow.NestedType); isNested {
		for _, field := range nested.Fields() {
			count += textsIn(field.Type)
		}
	} else if column.IsText(t) {
		count++
	}
	return count
}
