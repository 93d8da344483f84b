package aggregate

import (
	"bytes"

	"basalticred/native/internal/kernel"
)

// OfTexts returns the state of Min or Max for the text of some rows, by its bytes. weights are those of these rows.
func OfTexts(f Function, text func(row int) []byte, rows kernel.Mask, weights Weights) State {
	s := State{Count: weights.total(rows.Count())}
	var extreme []byte
	found := false
	for row := range rows.Ones() {
		if candidate := text(row); !found || f.prefers(bytes.Compare(candidate, extreme)) {
			extreme, found = append(extreme[:0], candidate...), true
		}
	}
	if found {
		s.Text = append([]byte{}, extreme...)
	}
	return s
}
