package profile

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/format/ipc"
)

// A Summary is what was found in some files. Those of different files merge in any order.
type Summary struct {
	Files            int
	Rows, Unreadable int64
	Errors           []UnreadFile
	Variants         map[variantID]*variant
}

// An UnreadFile is a file that could not be read, of which nothing counts.
type UnreadFile struct {
	Path    string `json:"path"`
	Rel     string `json:"file"`
	Message string `json:"error"`
}

type variantID struct {
	Name string
	// Twin counts the columns of this name that come before it in its file.
	Twin int
	Type string
}

// A place is a column's position in a file.
type place struct {
	Rel    string
	Column int
}

func (p place) compare(other place) int {
	return cmp.Or(strings.Compare(p.Rel, other.Rel), cmp.Compare(p.Column, other.Column))
}

// merge takes over another summary.
func (s *Summary) merge(other *Summary) {
	s.Files += other.Files
	s.Rows += other.Rows
	s.Unreadable += other.Unreadable
	s.Errors = append(s.Errors, other.Errors...)
	if s.Variants == nil {
		s.Variants = map[variantID]*variant{}
	}
	for id, v := range other.Variants {
		if known := s.Variants[id]; known != nil {
			known.merge(v)
		} else {
			s.Variants[id] = v
		}
	}
}

// A Packed is a Summary as a worker returns it, in gob. JSON would garble keys that are not UTF-8.
type Packed []byte

// Pack encodes the summary.
func (s *Summary) Pack() (packed Packed, err error) {
	for _, v := range s.Variants {
		if v.Schema, err = ipc.EncodeSchema(arrow.NewSchema([]arrow.Field{v.field}, nil)); err != nil {
			return nil, err
		}
	}
	var out bytes.Buffer
	err = gob.NewEncoder(&out).Encode(s)
	return out.Bytes(), err
}

// UnmarshalJSON reads a Packed.
func (s *Summary) UnmarshalJSON(message []byte) error {
	var packed Packed
	if err := json.Unmarshal(message, &packed); err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(packed)).Decode(s); err != nil {
		return err
	}
	for _, v := range s.Variants {
		schema, err := ipc.DecodeSchema(v.Schema)
		if err != nil {
			return err
		}
		v.setField(schema.Field(0))
	}
	return nil
}
