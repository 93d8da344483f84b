package rule

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
)

// spellingOf describes a column, a key or a field.
func (b *binder) spellingOf(input *place) cell.Spelling {
	if input.path == nil {
		return cell.Spelling{}
	}
	spelling := b.scope.Spelling(input.path[0])
	for _, i := range input.path[1:] {
		spelling = spelling.Field(i)
	}
	return spelling
}

// mayAppearLater reports whether an input has no values by a guess alone. Rules do not read such an input.
func (b *binder) mayAppearLater(input *place) bool {
	if input.path != nil {
		return input.kind.ID() == arrow.NULL && b.spellingOf(input).Guessed
	}
	if !strings.Contains(input.name, ".") { // Readers notice a late column, but not a late field of one.
		return false
	}
	for col, field := range b.scope.Fields {
		if id := field.Type.ID(); (id == arrow.STRUCT || id == arrow.NULL) && b.scope.Spelling(col).Guessed {
			return true
		}
	}
	return false
}

// relyOnSpelling returns the spelling of a column on which a verdict depends.
func (b *binder) relyOnSpelling(o *operand) cell.Spelling {
	b.LeansOnGuess = b.LeansOnGuess || o.spelling.Guessed
	return o.spelling
}

// refuseDoubt fails if text is to be read as numbers or dates, and its column has shown that those are unclear.
func (b *binder) refuseDoubt(text *operand, content cell.Content, pos int) {
	refuseMixed(text, pos)
	spelling := b.relyOnSpelling(text)
	doubt := spelling.NumberDoubt
	if content == cell.Dates {
		doubt = spelling.DateDoubt
	}
	if doubt != "" {
		fail(pos, "%s %s", text, doubt)
	}
}
