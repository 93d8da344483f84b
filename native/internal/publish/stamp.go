package publish

import (
	"encoding/json"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/vfs"
)

// The sides that a stamp can be for.
const (
	sideClean    = "clean"
	sideTrash    = "trash"
	sideGold     = "gold"
	sideIngested = "ingested"
)

// semantics goes up with each release that may write other rows or values for the same input and settings.
// An incremental run writes again whatever has another number. The stamps of 0.1 have none.
const semantics = 1

// A stamp is in the footer of each file that we write. It says whose the file is, and lets a rerun skip its source.
type stamp struct {
	Side   string `json:"side"`
	Source string `json:"source"`
	vfs.Stat
	Hash      string `json:"blake3,omitempty"`
	Semantics int    `json:"semantics"`
	// Settings is a digest of the rules and options.
	Settings  string `json:"settings"`
	CleanRows int64  `json:"clean_rows"`
	TrashRows int64  `json:"trash_rows"`
	// Schema is the input.SchemaID of the clean side.
	Schema string `json:"schema"`
}

func (s stamp) String() string {
	encoded, _ := json.Marshal(s)
	return string(encoded)
}

// isFrom reports whether the stamp is that of a file written from source, for that side.
func (s *stamp) isFrom(source, side string) bool {
	return s != nil && s.Side == side && s.Source == strings.ToValidUTF8(source, "\ufffd")
}

// readStamp returns nil if there is no file, and an empty stamp for a file that is not ours.
func readStamp(env *format.Env, path string) (*stamp, error) {
	file, err := env.FS.Open(path)
	if vfs.Missing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var s stamp
	text, err := parquet.Stamp(format.File{File: file, Env: env})
	if err != nil && fault.From(err).Errno != 0 {
		return nil, err
	}
	if json.Unmarshal([]byte(text), &s) != nil {
		return &stamp{}, nil
	}
	return &s, nil
}
