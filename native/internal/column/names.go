package column

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// Fold returns the form in which names are compared when none matches exactly.
func Fold(name string) string {
	return strings.TrimSpace(strings.Map(foldRune, name))
}

// foldRune unites what looks alike on a screen: a no-break space with a space, and a zero-width one with nothing.
func foldRune(c rune) rune {
	switch {
	case c < utf8.RuneSelf:
	case c == '\u200b' || c == '\ufeff':
		return -1
	case unicode.Is(unicode.Zs, c):
		return ' '
	}
	// Going through upper case unites letters with two lower-case forms, such as the Greek sigma.
	return unicode.ToLower(unicode.ToUpper(c))
}

// Named returns the indices of the items with exactly the wanted name. If there are none, it
// returns those whose names differ from it only in case, outer spaces or the kind of space.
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
