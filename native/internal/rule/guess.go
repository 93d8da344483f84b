package rule

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
)

// spellingOf describes one of the layout's columns or keys.
func (b *binder) spellingOf(col int) cell.Spelling {
	if b.layout.Spelling == nil || col >= len(b.layout.Fields) {
		return cell.Spelling{}
	}
	return b.layout.Spelling(col)
}

// mayAppearLater reports whether an input has no values by a guess alone. Rules do not read such an input.
func (b *binder) mayAppearLater(input *place) bool {
	if input.path != nil {
		return input.kind.ID() == arrow.NULL && b.spellingOf(input.path[0]).Guessed
	}
	if !strings.Contains(input.name, ".") { // Readers notice a late column, but not a late field of one.
		return false
	}
	for col, field := range b.layout.Fields {
		if id := field.Type.ID(); (id == arrow.STRUCT || id == arrow.NULL) && b.spellingOf(col).Guessed {
			return true
		}
	}
	return false
}

// relyOnSpelling returns the spelling of text that is read as a number or compared with a date.
func (b *binder) relyOnSpelling(text *operand) cell.Spelling {
	b.LeansOnGuess = b.LeansOnGuess || text.spelling.Guessed
	return text.spelling
}

// refuseUnclearDates fails if a literal is a date, and the text has dates that do not sort as it does.
func (b *binder) refuseUnclearDates(text *operand, literal *node) {
	if timeLength(literal.text) < len("2025-01-31") {
		return
	}
	if doubt := b.relyOnSpelling(text).DateDoubt; doubt != "" {
		fail(literal.pos, "%s %s", text, doubt)
	}
}
