package publish

import (
	"cmp"
	"encoding/json"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// A Side says which of its source's rows a file holds.
type Side string

// The sides.
const (
	sideClean    Side = "clean"
	sideTrash    Side = "trash"
	sideGold     Side = "gold"     // the clean ones, in a table that keeps no trash
	sideIngested Side = "ingested" // all
)

// semantics goes up with each release that may write other rows or values for the same input and settings.
// An incremental run writes again whatever has another number. The stamps of 0.1 have none.
const semantics = 1

// A stamp is in the footer of each file that we write. It says whose the file is, and lets a rerun skip its source.
type stamp struct {
	Side   Side   `json:"side"`
	Source string `json:"source"`
	// Linked is what Source led to, if that was a link.
	Linked string `json:"linked,omitempty"`
	store.Version
	Hash      string `json:"blake3,omitempty"`
	Semantics int    `json:"semantics"`
	// Rules is a digest of what decides a row's side, and Settings of all rules and options.
	Rules    string `json:"rules,omitempty"`
	Settings string `json:"settings"`
	// Verdicts is as filter.Filter.AcrossDigest returns it.
	Verdicts  string `json:"verdicts,omitempty"`
	CleanRows int64  `json:"clean_rows"`
	TrashRows int64  `json:"trash_rows"`
	// Schema is the input.SchemaID of the source.
	Schema string `json:"schema"`

	// The rest is for a source that is part of a table: that table's ID, the source's keys in it,
	// and a digest of all that the table says of the source's columns and deleted rows.
	// The member "partition" is taken: readers know it as an input.Partition.
	Table      string       `json:"table,omitempty"`
	Partition  []target.Key `json:"table_keys,omitempty"`
	Projection string       `json:"projection,omitempty"`
	// IsStream is set if Source is no file, but only the name of a stream.
	IsStream bool `json:"stream,omitempty"`
}

func (s stamp) String() string {
	encoded, _ := json.Marshal(s) // Strings and numbers cannot fail.
	return string(encoded)
}

// rows returns how many of the source's rows are on a side.
func (s *stamp) rows(side Side) int64 {
	if side == sideTrash {
		return s.TrashRows
	}
	return s.CleanRows
}

func (s *stamp) totalRows() int64 { return s.CleanRows + s.TrashRows }

// identity is the same for all stamps of one source, by whatever name it was read.
func (s *stamp) identity() string { return asStored(cmp.Or(s.Linked, s.Source)) }

// asStored returns a path as it comes back from JSON, with U+FFFD for each byte that is not UTF-8.
func asStored(path string) string { return string([]rune(path)) }

// hasGone reports whether there is surely no file at a path, of which the start is exact and the rest is as stored.
// A name with U+FFFD does not tell its bytes, and is looked for in its directory.
func hasGone(opener *input.Opener, exact, stored string) (bool, error) {
	unclear := strings.Index(stored, "\uFFFD")
	if unclear < 0 {
		_, err := opener.Store.Stat(opener.Run.Context, exact+stored)
		return fault.Missing(err), err
	}

	start := strings.LastIndex(stored[:unclear], "/") + 1
	dir := exact + stored[:start]
	name, _, _ := strings.Cut(stored[start:], "/")
	entries, err := opener.Store.List(opener.Run.Context, dir, func(string) bool { return false })
	if err != nil {
		return fault.Missing(err), err
	}
	for _, entry := range entries {
		if asStored(entry.Name) != name {
			continue
		}
		if isGone, err := hasGone(opener, dir+entry.Name, stored[start+len(name):]); !isGone {
			return false, err
		}
	}
	return true, nil
}

// isFrom reports whether the stamp is that of a file written from source, for that side.
func (s *stamp) isFrom(source string, side Side) bool {
	return s != nil && s.Side == side && s.Source == asStored(source)
}

// readStamp returns nil if there is no file, and an empty stamp for a file that is damaged or not ours.
// A failure of the store tells neither, and is an error.
func readStamp(opener *input.Opener, key string) (*stamp, error) {
	file, err := opener.OpenRaw(key)
	if fault.Missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()

	text, err := parquet.Stamp(file)
	if err != nil && !fault.Is(err, fault.Unreadable) && !fault.Is(err, fault.Value) {
		return nil, fault.InFile(key, err)
	}
	var s stamp
	if json.Unmarshal([]byte(text), &s) != nil {
		return &stamp{}, nil
	}
	return &s, nil
}
