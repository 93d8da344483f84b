// Package registry picks the reader for a file, by its extension or else by its first bytes.
package registry

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/avro"
	"basalticred/native/internal/format/csv"
	"basalticred/native/internal/format/hosted"
	"basalticred/native/internal/format/ipc"
	jsonformat "basalticred/native/internal/format/json"
	"basalticred/native/internal/format/msgpack"
	"basalticred/native/internal/format/parquet"
	"basalticred/native/internal/format/text"
	"basalticred/native/internal/format/xlsx"
	"basalticred/native/internal/vfs"
)

// A Handler reads one format.
type Handler struct {
	open func(format.File) (format.Source, error)
	// Text formats may be compressed as a whole.
	Text bool
	// Untyped formats have their types worked out, and are the ones that ingest converts.
	Untyped bool
	Parquet bool
}

func delimited(usual format.Registration, fixed bool) Handler {
	return Handler{
		Text:    true,
		Untyped: true,
		open:    func(file format.File) (format.Source, error) { return csv.Open(file, usual, fixed) },
	}
}

func usually(delimiter string) Handler {
	return delimited(format.Registration{Delimiter: delimiter, HasHeader: true}, false)
}

func inPython(reader string) Handler {
	return Handler{open: func(file format.File) (format.Source, error) { return hosted.OpenFile(file, reader) }}
}

var (
	parquetHandler = Handler{open: parquet.Open, Parquet: true}
	ipcHandler     = Handler{open: ipc.Open}
	jsonHandler    = Handler{open: jsonformat.Open, Text: true, Untyped: true}
)

var builtIn = map[string]Handler{
	"parquet": parquetHandler, "pq": parquetHandler,
	"arrow": ipcHandler, "feather": ipcHandler, "ipc": ipcHandler,
	"json": jsonHandler, "jsonl": jsonHandler, "ndjson": jsonHandler,
	"csv": usually(","), "tsv": usually("\t"), "psv": usually("|"), "txt": usually(";"),
	"msgpack": {open: msgpack.Open, Untyped: true},
	"xlsx":    {open: xlsx.Open, Untyped: true},
	"avro":    {open: avro.Open},
	"orc":     inPython(hosted.ORC),
}

// Extensions lists the built-in extensions.
func Extensions() []string { return slices.Sorted(maps.Keys(builtIn)) }

// A Match is the format that a file's name stands for.
type Match struct {
	Handler
	// Stem is the name without its extensions, and Extension is the format's, in lower case.
	Stem, Extension string
	compression     string
}

// MayGuess reports whether a file of that size can have rows beyond those that its types are first guessed from.
func (m Match) MayGuess(size int64) bool {
	return m.Untyped && (!m.Text || m.compression != "" || size >= text.SampleSize/3) // UTF-8 can triple it.
}

// ByName looks a file up by its extension, in any letter case.
func ByName(env *format.Env, name string) (m Match, ok bool) {
	cut := func() string {
		extension := filepath.Ext(m.Stem)
		m.Stem = strings.TrimSuffix(m.Stem, extension)
		return strings.ToLower(strings.TrimPrefix(extension, "."))
	}
	m.Stem = name
	extension := cut()
	if _, own := env.Registered[extension]; !own && (extension == "gz" || extension == "zst") {
		m.compression, extension = extension, cut()
	}
	m.Extension = extension
	added, ok := env.Registered[extension]
	switch {
	case !ok:
		m.Handler, ok = builtIn[extension]
	case added.Delimiter != "":
		m.Handler = delimited(added, true)
	default:
		m.Handler = inPython(extension)
	}
	return m, ok && (m.compression == "" || m.Text)
}

// Unsupported is the error for a file of no known format.
func Unsupported(path string) error {
	return &fault.Error{
		Kind: fault.Value,
		Path: path,
		Message: path + ": unsupported format. The known extensions are " +
			strings.Join(Extensions(), ", ") + ", and br.formats.register_delimited or register_reader adds more",
	}
}

// An Opened file is a Source, and what else is known of it.
type Opened struct {
	format.Source
	Handler
	// File tells its size and whether it has changed. The Source closes it.
	File format.File
}

// Open opens a file. typed and recall are as in format.File, except that recall is given the file's Stat.
func Open(
	env *format.Env,
	path string,
	typed func(string) bool,
	recall func(vfs.Stat) json.RawMessage,
) (*Opened, error) {
	raw, err := env.FS.Open(path)
	if err != nil {
		return nil, err
	}
	opened := &Opened{File: format.File{File: raw, Env: env, Typed: typed}}
	if recall != nil {
		opened.File.Recall = recall(raw.Stat)
	}
	err = fault.Guard(func() (err error) {
		m, ok := ByName(env, filepath.Base(path))
		if !ok {
			m, ok = sniff(opened.File)
			if !ok {
				return Unsupported(path)
			}
		} else if m.Text { // The bytes know better than the name: browsers unpack downloads without renaming them.
			m.compression = compressionOf(raw.MustRead(make([]byte, min(raw.Size, 4)), 0))
		}
		opened.Handler = m.Handler
		opened.File.Compression = m.compression
		opened.Source, err = m.open(opened.File)
		return err
	})
	if err != nil {
		raw.Close()
		return nil, fault.InFile(path, err)
	}
	return opened, nil
}
