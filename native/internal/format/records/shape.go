package records

import (
	"unsafe"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
)

// A keyList gives keys their position, in order of first appearance.
type keyList struct {
	Names []string `json:"names,omitempty"`
	index map[string]int
}

// find returns a key's position, or -1. Records mostly repeat one order, so expected is tried first.
func (k *keyList) find(key []byte, expected int) int {
	if expected < len(k.Names) && k.Names[expected] == string(key) {
		return expected
	}
	if i, ok := k.index[string(key)]; ok {
		return i
	}
	return -1
}

func (k *keyList) add(name string) {
	if len(k.Names) == format.MaxColumns {
		panic(fault.New(fault.Unreadable, "it has more different keys than the limit of %d", format.MaxColumns))
	}
	if k.index == nil {
		k.index = map[string]int{}
	}
	k.index[name], k.Names = len(k.Names), append(k.Names, name)
}

// styles are how scalars are spelled: bare ones always alike, and strings as the options say.
type styles struct{ bare, strings *text.Style }

// A shape is the evidence for the type of the values at one place in the records.
type shape struct {
	kinds         uint8 // a bit for each Kind that occurs
	bare, strings text.Evidence
	keyList
	fields   []*shape
	elements *shape
}

// size returns the bytes that the shape takes, with those below it.
func (s *shape) size() int64 {
	if s == nil {
		return 0
	}
	size := int64(unsafe.Sizeof(*s)) + s.elements.size()
	for _, field := range s.fields {
		size += field.size()
	}
	return size
}

func (s *shape) field(name []byte, expected int) int {
	i := s.find(name, expected)
	if i < 0 {
		i, s.fields = len(s.fields), append(s.fields, &shape{})
		s.add(string(name))
	}
	return i
}

func (s *shape) see(style styles, t *Tape, i int32) {
	kind := t.Tokens[i].Kind
	s.kinds |= 1 << kind
	switch kind {
	case Bare:
		s.bare.See(style.bare, t.text(i))
		s.strings.SeeOther()
	case String:
		if !s.strings.PlainlyText() {
			s.strings.See(style.strings, t.text(i))
		}
	case Elapsed:
		if _, fits := cell.Microseconds(t.text(i)); !fits {
			s.kinds |= 1 << String
			s.strings.See(style.strings, t.text(i))
		}
	case Object:
		for key, at := i+1, -1; key < t.after(i); key = t.after(key + 1) {
			at = s.field(t.text(key), at+1)
			s.fields[at].see(style, t, key+1)
		}
	case Array:
		if s.elements == nil {
			s.elements = &shape{}
		}
		for child := i + 1; child < t.after(i); child = t.after(child) {
			s.elements.see(style, t, child)
		}
	}
}

func (s *shape) merge(later *shape) {
	s.kinds |= later.kinds
	s.bare.Merge(&later.bare)
	s.strings.Merge(&later.strings)
	for i, name := range later.Names {
		at := s.field([]byte(name), i)
		s.fields[at].merge(later.fields[i])
	}
	if s.elements == nil {
		s.elements = later.elements
	} else if later.elements != nil {
		s.elements.merge(later.elements)
	}
}
