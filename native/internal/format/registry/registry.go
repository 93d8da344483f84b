// Package registry picks the reader for a file, by its extension or else by its first bytes.
package registry

import (
	"maps"
	"path"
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
	"basalticred/native/internal/format/xlsx"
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

// Formats are those that one call knows.
type Formats struct {
	// Registered holds the ones that the user added, by extension.
	Registered map[string]format.Registration
	// Forced, unless empty, is the extension that every file is read as.
	Forced string
}

// A Match is the format that a file's name stands for.
type Match struct {
	Handler
	// Stem is the name without its extensions, and Extension is the format's, in lower case.
	Stem, Extension string
	compression     format.Compression
}

// IsPlain reports whether the file is not compressed as a whole.
func (m Match) IsPlain() bool { return m.compression == "" }

// Walked reports whether a walk of a directory takes such a file. The other compressions are
// mostly for archives of old deliveries, so they are read only on request.
func (m Match) Walked() bool {
	return m.compression == "" || m.compression == format.Gzip || m.compression == format.Zstd
}

var compressions = []format.Compression{format.Gzip, format.Zstd, format.Bzip2, format.XZ, format.Zip}

// ByName looks a file up by its extension, in any letter case.
func (f Formats) ByName(name string) (m Match, ok bool) {
	cut := func() string {
		extension := path.Ext(m.Stem)
		m.Stem = strings.TrimSuffix(m.Stem, extension)
		return strings.ToLower(strings.TrimPrefix(extension, "."))
	}
	m.Stem = name
	m.Extension = cut()
	if _, own := f.Registered[m.Extension]; !own && slices.Contains(compressions, format.Compression(m.Extension)) {
		m.compression = format.Compression(m.Extension)
		m.Extension = cut()
	}
	m.Handler, ok = f.byExtension(m.Extension)
	return m, ok && (m.compression == "" || m.Text)
}

func (f Formats) byExtension(extension string) (Handler, bool) {
	added, ok := f.Registered[extension]
	switch {
	case !ok:
		handler, ok := builtIn[extension]
		return handler, ok
	case added.Delimiter != "":
		return delimited(added, true), true
	}
	return inPython(extension), true
}

// ForFile is ByName, unless the options give every file one format.
func (f Formats) ForFile(name string) (Match, bool) {
	m, ok := f.ByName(name)
	if f.Forced != "" {
		var forced Match
		forced, ok = f.ByName("." + f.Forced)
		m.Handler, m.Extension = forced.Handler, forced.Extension
	}
	return m, ok
}

// Check fails if the options name a format that has no reader.
func (f Formats) Check() error {
	if _, ok := f.ForFile(""); ok || f.Forced == "" {
		return nil
	}
	return fault.New(fault.Value, "there is no format %q. %s", f.Forced, knownExtensions())
}

// Unsupported is the error for a file of no known format.
func Unsupported(path string) error {
	return &fault.Error{
		Kind: fault.Value,
		Path: path,
		Message: path + ": unsupported format. " + fault.Option("format", "") + " says which it has. " +
			knownExtensions(),
	}
}

func knownExtensions() string {
	return "The known extensions are " + strings.Join(Extensions(), ", ") +
		", and br.formats.register_delimited or register_reader adds more"
}
