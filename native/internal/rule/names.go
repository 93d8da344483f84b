package rule

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/column"
)

// A place is a column, or a field within struct columns.
type place struct {
	name string // with dots between the levels
	path []int
	kind arrow.DataType
	uuid bool
}

// places lists the columns, and after them their fields, level by level.
func places(fields []arrow.Field) []place {
	all := make([]place, len(fields))
	indices := make([]int, len(fields))
	for i, field := range fields {
		indices[i] = i
		all[i] = place{field.Name, indices[i : i+1 : i+1], field.Type, column.IsUUID(field)}
	}
	for i := 0; i < len(all); i++ {
		if nested, ok := column.Storage(all[i].kind).(*arrow.StructType); ok {
			for j, field := range nested.Fields() {
				path := append(all[i].path[:len(all[i].path):len(all[i].path)], j)
				all = append(all, place{all[i].name + "." + field.Name, path, field.Type, column.IsUUID(field)})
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

// find returns the place that a name stands for, or nil. A column comes before a struct's field.
func find(all []place, name string, pos int) *place {
	found, _ := column.Named(all, func(p *place) string { return p.name }, name)
	if len(found) == 0 {
		return nil
	}
	first := &all[found[0]]
	if len(found) > 1 && len(all[found[1]].path) == len(first.path) {
		fail(pos, "%q could be the column %q or %q. Use the exact name, or rename one", name, first.name,
			all[found[1]].name)
	}
	return first
}

// Suggest returns a sentence that offers the nearest of names, or lists them if none is near.
func Suggest(name string, names []string) string {
	const longest, listed = 200, 12
	best, fewest := "", len(name)/2+1
	for _, other := range names {
		if len(name) > longest || len(other) > longest {
			continue
		}
		edits := editDistance(column.Fold(name), column.Fold(other))
		if len(name) > 2 && strings.Contains(column.Fold(other), column.Fold(name)) {
			edits = min(edits, 1) // fare is far from fare_amount, but is likely short for it.
		}
		if edits < fewest {
			best, fewest = other, edits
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

// editDistance counts the bytes to insert, delete, change or swap with their neighbour.
func editDistance(a, b string) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := previous[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, row[j]+1, previous[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
