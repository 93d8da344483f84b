package cell

// A Spelling is what is known of the text in a column. For a source that is not sampled, that is only
// the Locale of the user's options.
type Spelling struct {
	Locale Locale `json:"locale"`
	// DateDoubt and NumberDoubt, unless empty, say why a comparison with such a value would mislead.
	DateDoubt   string `json:"date_doubt,omitempty"`
	NumberDoubt string `json:"number_doubt,omitempty"`
	// Holds is what nearly all cells are, in a column whose type does not show it. It may be empty.
	Holds Content `json:"holds,omitempty"`

	// Verbatim is set if the column is text in its own right, whatever rows are still to be seen.
	Verbatim bool `json:"verbatim,omitempty"`
	// Guessed is set while the rest is known from the file's first rows only. Text fits a text column however it
	// is spelled, so reading on would never show the guess to be wrong.
	Guessed bool `json:"-"`
	// Declared is set if the user has given the column's type.
	Declared bool `json:"-"`
	// Fields describes the fields of a struct, in order, or is nil.
	Fields []Spelling `json:"-"`
}

// Content is a kind of value that text can spell.
type Content string

// The kinds of content.
const (
	Numbers  Content = "numbers"
	Dates    Content = "dates"
	Booleans Content = "booleans"
	Words    Content = "words"
)

// Field describes field i of a struct.
func (s Spelling) Field(i int) Spelling {
	if s.Fields == nil {
		return s
	}
	return s.Fields[i]
}
