package rule

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
)

// Fold returns the form in which column names are compared when none matches exactly.
func Fold(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

// A place is a column, or a field within struct columns.
type place struct {
	name string // with dots between the levels
	path []int
	kind arrow.DataType
}

// places lists the columns, and after them their fields, level by level.
func places(fields []arrow.Field) []place {
	all := make([]place, len(fields))
	indices := make([]int, len(fields))
	for i, field := range fields {
		indices[i] = i
		all[i] = place{field.Name, indices[i : i+1 : i+1], field.Type}
	}
	for i := 0; i < len(all); i++ {
		if nested, ok := column.Storage(all[i].kind).(*arrow.StructType); ok {
			for j, field := range nested.Fields() {
				path := append(all[i].path[:len(all[i].path):len(all[i].path)], j)
				all = append(all, place{all[i].name + "." + field.Name, path, field.Type})
			}
		}
	}
	return all
}

// Names returns every name by which a rule can refer to the columns or their fields.
func Names(fields []arrow.Field) (names []string) {
	for _, p := range places(fields) {
		names = append(names, p.name)
	}
	return names
}

// find returns the place with exactly that name, or else the only one that folds to it.
func find(all []place, name string, pos int) *place {
	folded := Fold(name)
	for _, same := range []func(string) bool{
		func(other string) bool { return other == name },
		func(other string) bool { return strings.EqualFold(strings.TrimSpace(other), folded) },
	} {
		var found *place
		for i := range all {
			switch {
			case !same(all[i].name):
			case found == nil:
				found = &all[i]
			case len(found.path) == len(all[i].path):
				fail(pos, "%q could be the column %q or %q. Use the exact name, or rename one", name, found.name, all[i].name)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// Suggest returns a sentence that offers the nearest of names, or lists them if none is near.
func Suggest(name string, names []string) string {
	const longest, listed = 200, 12
	best, fewest := "", len(name)/2+1
	for _, other := range names {
		if len(name) <= longest && len(other) <= longest {
			if edits := editDistance(Fold(name), Fold(other)); edits < fewest {
				best, fewest = other, edits
			}
		}
	}
	switch {
	case best != "":
		return `Did you mean "` + best + `"?`
	case len(names) == 0:
		return "It has no columns."
	case len(names) > listed:
		return "Its columns include " + strings.Join(names[:listed], ", ") + "."
	}
	return "Its columns are " + strings.Join(names, ", ") + "."
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
