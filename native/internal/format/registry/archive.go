package registry

import (
	"archive/zip"
	"io"
	"path"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
)

// identifyInArchive is identify for a zip archive, which is a workbook or else holds one table.
func (f Formats) identifyInArchive(file *format.File, name string) (Handler, error) {
	archive, err := zip.NewReader(file, file.Size)
	if archive == nil { // With an archive, the error is about odd names, and nothing is extracted by them.
		return Handler{}, fault.Decoding(err)
	}
	outer, known := f.ForFile(name)
	if slices.ContainsFunc(archive.File, marksDocument) {
		file.Compression = ""
		if known && outer.compression != format.Zip {
			return outer.Handler, nil // Its reader says that the name is wrong.
		}
		return builtIn["xlsx"], nil
	}

	if file.Member, err = f.onlyTable(archive); err != nil {
		return Handler{}, err
	}
	member := archive.File[file.Member]
	inner, named := f.ForFile(path.Base(member.Name))
	switch {
	case named && inner.Text && inner.compression == "":
		return inner.Handler, nil
	case !named && known && outer.Text && inner.compression == "":
		return outer.Handler, nil
	case !named:
		if handler, err := sniffText(*file); err == nil {
			return handler, nil
		}
	}
	return f.unpack(file, member)
}

// marksDocument reports whether a member shows that its archive is the file of an office program.
func marksDocument(member *zip.File) bool {
	name := strings.ToLower(member.Name)
	return name == "[content_types].xml" || name == "mimetype" || strings.HasSuffix(name, "workbook.xml")
}

// mayBeTable reports whether a member may be data. license.csv may, though LICENSE.txt is taken for prose.
func (f Formats) mayBeTable(member *zip.File) bool {
	name := path.Base(member.Name)
	if member.FileInfo().IsDir() || name[0] == '.' || name == "_SUCCESS" {
		return false
	}
	match, known := f.ByName(name)
	return known && match.Extension != "txt" || MayBeData(name)
}

// onlyTable returns the place of the one member that may be data.
func (f Formats) onlyTable(archive *zip.Reader) (int, error) {
	var names []string
	found := 0
	for i, member := range archive.File {
		if f.mayBeTable(member) {
			names, found = append(names, member.Name), i
		}
	}
	const encrypted = 1
	switch member := archive.File[found:]; {
	case len(names) == 0:
		return 0, fault.New(fault.Mismatch, "it is a zip archive without a data file")
	case len(names) > 1:
		return 0, fault.New(fault.Mismatch,
			"it is a zip archive of %d files, such as %q and %q, and only one with a single table is read. Unpack it",
			len(names), names[0], names[1])
	case member[0].Flags&encrypted != 0:
		return 0, fault.New(fault.Mismatch, "it is a zip archive with a password. Unpack it first")
	case member[0].Method != zip.Store && member[0].Method != zip.Deflate:
		return 0, fault.New(fault.Mismatch,
			"it is a zip archive that uses method %d, and only deflate is supported. Unpack it first", member[0].Method)
	}
	return found, nil
}

// unpack has the file stand for a member that cannot be streamed, which it reads into memory.
func (f Formats) unpack(file *format.File, member *zip.File) (Handler, error) {
	if file.IsUnpacked() {
		return Handler{}, fault.New(fault.Mismatch, "it is a zip archive within a zip archive. Unpack it first")
	}
	size := int64(min(member.UncompressedSize64, 1<<50))
	file.Env.Run.MustFit("unpacking its member", 2*size)
	packed, err := file.Decompress(file.From(0))
	if err != nil {
		return Handler{}, err
	}
	defer packed.Close()
	content, err := io.ReadAll(packed) // The archive's reader holds it to the declared size.
	if err != nil {
		return Handler{}, err
	}

	file.File, file.Compression = file.Unpacked(content), ""
	return f.identify(file, path.Base(member.Name))
}
