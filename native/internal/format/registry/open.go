package registry

import (
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/store"
)

// Open reads a file's first bytes, or its footer. It takes the file over, and closes it if it fails.
func (f Formats) Open(file format.File) (source format.Source, handler Handler, err error) {
	err = fault.Guard(func() (err error) {
		if handler, err = f.identify(&file, store.Base(file.Path)); err == nil {
			source, err = handler.open(file)
		}
		return err
	})
	if err != nil {
		file.Close()
	}
	return source, handler, err
}

// identify returns a file's format, and sets the file up for it to be unpacked.
func (f Formats) identify(file *format.File, name string) (Handler, error) {
	m, known := f.ForFile(name)
	if known && !m.Text && m.compression != format.Zip {
		return m.Handler, nil
	}

	// The bytes know better than the name: browsers unpack downloads without renaming them.
	head := file.MustRead(make([]byte, min(file.Size, format.MagicBytes)), 0)
	file.Compression = format.CompressionOf(string(head))
	if file.Compression == format.Zip {
		return f.identifyInArchive(file, name)
	}
	if known {
		return m.Handler, nil
	}
	return sniff(*file)
}
