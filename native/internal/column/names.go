package column

import (
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
)

// Fold returns the form in which names are compared when none matches exactly.
func Fold(name string) string {
	// Going through upper case unites letters with two lower-case forms, such as the Greek sigma.
	lower := func(c rune) rune { return unicode.ToLower(unicode.ToUpper(c)) }
	return strings.Map(lower, strings.TrimSpace(name))
}

// Named returns the indices of the items with exactly the wanted name. If there are none, it
// returns those whose names differ from it only in case or outer spaces.
func Named[T any](items []T, nameOf func(*T) string, wanted string) (found []int, exact bool) {
	for i := range items {
		if nameOf(&items[i]) == wanted {
			found = append(found, i)
		}
	}
	if found != nil {
		return found, true
	}
	wanted = Fold(wanted)
	for i := range items {
		if Fold(nameOf(&items[i])) == wanted {
			found = append(found, i)
		}
	}
	return found, false
}

// Match returns the index of the first field with that name, or else of the only one like it, or -1.
func Match(fields []arrow.Field, name string) int {
	found, exact := Named(fields, func(f *arrow.Field) string { return f.Name }, name)
	if exact || len(found) == 1 {
		return found[0]
	}
	return -1
}
