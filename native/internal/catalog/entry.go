// Package catalog keeps the map of a lake: it builds it, checks it against the
// files, heals it, and uses it to read slices. docs/map-format.md describes the file.
package catalog

import (
	"encoding/hex"
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/zeebo/blake3"

	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/input"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
)

// MapName is the name of the map, at the lake's root.
const MapName = ".br_map.bazan"

// Fingerprints.
const (
	byMetadata = "metadata"
	byBLAKE3   = "blake3"
)

// Options are what a map is built with, and what healing keeps.
type Options struct {
	Stride      int64  `json:"stride"`
	Fingerprint string `json:"fingerprint"`
	// StatsColumns is nil for all.
	StatsColumns []string       `json:"stats_columns"`
	Read         format.Options `json:"read"`
}

var defaultOptions = Options{Stride: 65536, Fingerprint: byMetadata}

// An Entry is the map's row for one file. A nil one stands for a file that the map lacks, and matches no version.
type Entry struct {
	Rel      string `json:"rel"`
	Size     int64  `json:"size"`
	MtimeMs  int64  `json:"mtime_ms"`
	ETag     string `json:"etag"` // in an object store, where MtimeMs is 0
	Rows     int64  `json:"rows"`
	Stats    string `json:"stats"`
	Locators string `json:"locators"`
	Hash     string `json:"hash"` // empty in a metadata map
	// Reader is a readerNotes in JSON. It is empty in an entry that another library wrote.
	Reader string `json:"reader"`

	firstRow int64
	// corrupt is set if the entry fails its checksum.
	corrupt bool
}

// matches reports whether the entry is about this version of its file.
func (e *Entry) matches(version store.Version) bool {
	return e != nil && !e.corrupt && e.Size == version.Size && e.MtimeMs == version.MtimeMs() && e.ETag == version.ETag
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum covers what a slice relies on. Arrow IPC has no check of its own, and
// one changed digit in an offset would give the wrong rows.
func (e *Entry) checksum() uint32 {
	sum := crc32.Checksum(mem.Cast[byte]([]int64{e.Size, e.MtimeMs, e.Rows}), castagnoli)
	for _, field := range []string{e.Rel, e.Stats, e.Locators, e.Hash, e.Reader, e.ETag} {
		sum = crc32.Update(sum, castagnoli, mem.Bytes(field))
	}
	return sum
}

// readerNotes are what our reader adds to an entry.
type readerNotes struct {
	// Settings names the reader's version and options. The entry's rows and offsets hold only under the same.
	Settings string `json:"settings"`
	Schema   string `json:"schema"`
	// Inferred holds a text file's dialect and types.
	Inferred json.RawMessage `json:"memory,omitempty"`
	// Marks are rows of a text file and their offsets, in turn. They lie closer together than locators may.
	Marks []int64 `json:"marks,omitempty"`
}

// ReadSettings returns a digest of everything besides a file's bytes that decides its rows.
func ReadSettings(opener *input.Opener, path string) string {
	match, known := opener.Formats.ForFile(store.Base(path))
	registration, isRegistered := opener.Formats.Registered[match.Extension]
	version := 1 // What readers of formats with a schema leave in a map has never changed.
	if match.Untyped || !known {
		version = text.ReaderVersion
	}
	options := opener.Options()
	options.BadRowTolerance = nil
	return Digest(version, options, isRegistered, registration)
}

// Digest returns a short hash of values that can be written as JSON.
func Digest(values ...any) string {
	encoded, _ := json.Marshal(values)
	sum := blake3.Sum256(encoded)
	return hex.EncodeToString(sum[:12])
}

// trusted returns the reader's notes if the entry holds for this version of the file under this call's options.
func (e *Entry) trusted(opener *input.Opener, version store.Version) (notes readerNotes, ok bool) {
	ok = e.matches(version) && json.Unmarshal([]byte(e.Reader), &notes) == nil &&
		notes.Settings == ReadSettings(opener, e.Rel)
	return notes, ok
}

// locate returns the locator that holds a row of the file, or the last one before it, or nil.
func (e *Entry) locate(row int64) (found *format.Locator) {
	var locators []format.Locator
	_ = json.Unmarshal([]byte(e.Locators), &locators) // Without locators a file is read from its start.
	for i := range locators {
		if locators[i].FirstRow <= row && locators[i].RowCount > 0 {
			found = &locators[i]
		}
	}
	return found
}

// near returns the place that is closest before a row, among the locators and the marks.
func (e *Entry) near(notes readerNotes, row int64) *format.Locator {
	found := e.locate(row)
	for mark := range slices.Chunk(notes.Marks, 2) {
		if found != nil && len(mark) == 2 && found.FirstRow < mark[0] && mark[0] <= row {
			found.FirstRow, found.FirstByte = mark[0], &mark[1]
		}
	}
	return found
}

func toJSON(value any) string {
	encoded, _ := json.Marshal(value) // None of ours has what JSON lacks.
	return string(encoded)
}
