package s3

import (
	"context"
	"encoding/base64"
)

// A label is kept in the object's metadata, which must be ASCII, and has 2 kB for all of its keys and values.
const labelKey, maxLabelBytes = "br-label", 1900

// Label implements store.Draft.
func (d *draft) Label(text string) {
	if encoded := base64.RawURLEncoding.EncodeToString([]byte(text)); len(encoded) <= maxLabelBytes {
		d.write.label = encoded
	}
}

// Label implements store.Store.
func (s *Store) Label(ctx context.Context, name string) (string, error) {
	at, err := s.locateFile(name)
	if err != nil {
		return "", err
	}
	found, err := s.head(ctx, at)
	if err != nil {
		return "", s.explain("open", at, err)
	}
	label, err := base64.RawURLEncoding.DecodeString(found.Metadata[labelKey])
	if err != nil { // Then it is none of ours.
		return "", nil
	}
	return string(label), nil
}
