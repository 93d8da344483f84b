package records

import (
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
)

// A Type says how the values at one place are read. Maps store it.
type Type struct {
	// Token is Object, Array or Binary for those types, and otherwise the kind of token that Scalar is read from.
	Token  Kind      `json:"token"`
	Scalar text.Type `json:"scalar"`
	keyList
	Children []*Type `json:"children,omitempty"`
	// byDefault is set for text that is text only for want of evidence, such as "" or {} throughout.
	byDefault bool
}

func (t *Type) needsInference() bool {
	return t.byDefault || t.Scalar.NeedsInference() || slices.ContainsFunc(t.Children, (*Type).needsInference)
}

// decide returns the type for a shape. Values of different kinds become text, with nested ones as JSON.
func (s *shape) decide(style styles) *Type {
	kinds := s.kinds &^ (1 << Null)
	if s.strings.Empty() && kinds&(1<<Bare|1<<Elapsed) != 0 { // The strings are all words for null.
		kinds &^= 1 << String
	}
	t := &Type{Token: String, Scalar: s.strings.Decide(style.strings)}
	switch only := Kind(bits.TrailingZeros8(kinds)); {
	case kinds == 0:
	case bits.OnesCount8(kinds) > 1:
		s.decideMixed(style, &t.Scalar)
	case only == Bare:
		t.Token, t.Scalar = Bare, s.bare.Decide(style.bare)
	case only == Elapsed:
		t.Token, t.Scalar.Kind = Elapsed, text.KindDuration
	case only == Array:
		t.Token = Array
		t.Children = []*Type{s.elements.decide(style)}
	case only == Object && len(s.fields) > 0:
		return s.decideFields(style)
	case only == Binary:
		t.Token = Binary
	case t.Scalar.Kind == text.KindNull:
		t.Scalar.Kind, t.byDefault = text.KindText, true
	case !staysTyped(&t.Scalar):
		// A number in a string stays text. Rules and casts read it in the locale that was found.
		t.Scalar.Kind, t.Scalar.Suspicion = text.KindText, ""
		if !s.strings.HasDates() {
			t.Scalar.Stray = ""
			if t.Scalar.Holds != cell.Words {
				t.Scalar.Holds = ""
			}
		}
	}
	return t
}

// staysTyped reports whether strings are given the type that they spell. Dates are, as these formats have no
// other way to write one, and so are booleans if an option asks for them.
func staysTyped(t *text.Type) bool {
	switch t.Kind {
	case text.KindDate, text.KindTimestamp:
		return true
	case text.KindBool:
		return t.Locale.Trues != nil || t.Locale.Falses != nil
	}
	return false
}

// decideMixed makes text of values of different kinds. t is the type of the strings among them.
func (s *shape) decideMixed(style styles, t *text.Type) {
	all := s.bare
	all.Merge(&s.strings)
	together := all.Decide(style.strings)
	t.Kind, t.Suspicion, t.Stray, t.Holds = text.KindText, "", together.Stray, together.Holds

	// The numbers that are not strings have a point, whatever those that are strings have.
	if t.Locale.Comma && s.kinds&(1<<Bare) != 0 {
		t.Locale.Comma, t.Locale.Groups, t.Locale.Given = false, "", true
	}
}

// warn gives the warnings of a column, and of its fields and elements.
func (t *Type) warn(file format.File, name string) {
	t.Scalar.Warn(file, name)
	for i, child := range t.Children {
		if t.Token == Object {
			child.warn(file, name+"."+t.Names[i])
		} else {
			child.warn(file, name)
		}
	}
}

func (t *Type) spelling(guessed bool) cell.Spelling {
	if t.Token == Array { // A cast converts the elements.
		return t.Children[0].spelling(guessed)
	}
	spelling := t.Scalar.Spelling
	spelling.Guessed = guessed
	for _, field := range t.Children {
		spelling.Fields = append(spelling.Fields, field.spelling(guessed))
	}
	return spelling
}

func (s *shape) decideFields(style styles) *Type {
	t := &Type{Token: Object, keyList: s.keyList}
	for _, field := range s.fields {
		t.Children = append(t.Children, field.decide(style))
	}
	return t
}

func (t *Type) fields() []arrow.Field {
	fields := make([]arrow.Field, len(t.Names))
	for i, name := range t.Names {
		fields[i] = arrow.Field{Name: name, Type: t.Children[i].arrow(), Nullable: true}
	}
	return fields
}

func (t *Type) arrow() arrow.DataType {
	switch t.Token {
	case Object:
		return arrow.StructOf(t.fields()...)
	case Array:
		return arrow.ListOf(t.Children[0].arrow())
	case Binary:
		return arrow.BinaryTypes.Binary
	}
	return t.Scalar.Arrow()
}

// reindex rebuilds what JSON does not store.
func (t *Type) reindex() {
	names := t.Names
	t.keyList = keyList{}
	for _, name := range names {
		t.add(name)
	}
	for _, child := range t.Children {
		child.reindex()
	}
}
