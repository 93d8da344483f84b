package registry

import (
	"encoding/json"
	"path"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/vfs"
)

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
	name string,
	typed func(string) bool,
	recall func(vfs.Stat) json.RawMessage,
) (*Opened, error) {
	raw, err := env.FS.Open(name)
	if err != nil {
		return nil, err
	}
	opened := &Opened{File: format.File{File: raw, Env: env, Typed: typed}}
	if recall != nil {
		opened.File.Recall = recall(raw.Stat)
	}
	err = fault.Guard(func() (err error) {
		content := opened.File
		if opened.Handler, err = identify(&content, path.Base(name)); err == nil {
			opened.Source, err = opened.open(content)
		}
		return err
	})
	if err != nil {
		raw.Close()
		return nil, fault.InFile(name, err)
	}
	return opened, nil
}

// identify returns a file's format, and sets the file up for it to be unpacked.
func identify(file *format.File, name string) (Handler, error) {
	m, known := ForFile(file.Env, name)
	if known && !m.Text && m.compression != format.Zip {
		return m.Handler, nil
	}

	// The bytes know better than the name: browsers unpack downloads without renaming them.
	head := file.MustRead(make([]byte, min(file.Size, format.MagicBytes)), 0)
	file.Compression = format.CompressionOf(string(head))
	if file.Compression == format.Zip {
		return identifyInArchive(file, name)
	}
	if known {
		return m.Handler, nil
	}
	return sniff(*file)
}
