package xlsx

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/text"
)

// Many sound files are named .xlsx and are something else. The errors here say what.

const (
	saveAsWorkbook = "Save it as .xlsx or CSV in a spreadsheet program"
	checkExtension = "Check that its extension is right"
	compoundMagic  = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
)

func notAWorkbook(what, remedy string) error {
	return fault.New(fault.Unreadable, "it is %s, not an .xlsx workbook. %s", what, remedy)
}

func encrypted() error {
	return fault.New(fault.Unreadable, "it is encrypted. Open it with its password, and save a copy without one")
}

// notAnArchive returns the error for a file that is no zip archive.
func notAnArchive(file format.File) error {
	head := file.MustRead(make([]byte, min(file.Size, 4096)), 0)
	for magic, what := range map[string]string{
		"PAR1": "a Parquet file", "ARROW1": "an Arrow file", "%PDF": "a PDF document", "\x1f\x8b": "a gzip file",
	} {
		if bytes.HasPrefix(head, []byte(magic)) {
			return notAWorkbook(what, checkExtension)
		}
	}

	switch start, isText := textOf(file); {
	case bytes.HasPrefix(head, []byte(compoundMagic)) && len(head) >= 512:
		return compoundFile(file, head)
	case isText && strings.HasPrefix(start, "<"):
		return notAWorkbook("HTML or XML", saveAsWorkbook)
	case isText && (strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")):
		return notAWorkbook("JSON", fault.Option("format", `"json"`)+" reads it")
	case isText:
		return notAWorkbook("text", fault.Option("format", `"csv"`)+" reads it")
	}
	return fault.Damaged("it is not a whole zip archive, as a workbook must be")
}

// textOf returns how a file starts, and whether that is text.
func textOf(file format.File) (start string, isText bool) {
	stream, err := text.OpenText(file, "")
	if err != nil {
		return "", false
	}
	head, err := stream.Head(4096)
	start = strings.TrimSpace(strings.TrimPrefix(string(head), text.BOM))
	return start, err == nil && start != "" && !strings.ContainsFunc(start, func(c rune) bool { return c < '\t' })
}

// compoundFile tells apart the two things that Excel keeps in Microsoft's older
// container, by the names at the start of its directory, which are in UTF-16.
func compoundFile(file format.File, header []byte) error {
	sectorSize := int64(1) << min(binary.LittleEndian.Uint16(header[30:]), 12)
	offset := min((1+int64(binary.LittleEndian.Uint32(header[48:])))*sectorSize, file.Size)
	directory := file.MustRead(make([]byte, min(file.Size-offset, 4096)), offset)
	lists := func(name string) bool {
		return bytes.Contains(directory, []byte(strings.Join(strings.Split(name, ""), "\x00")))
	}

	switch {
	case lists("Encrypt") || lists("DataSpaces"):
		return encrypted()
	case lists("Workbook") || lists("Book"):
		return notAWorkbook("an old .xls workbook", saveAsWorkbook)
	}
	return notAWorkbook("an old .xls workbook or an encrypted one", saveAsWorkbook+", without a password")
}

// checkKind fails if the archive, which has that main part, is something other than a workbook.
// One that merely lacks parts passes, to be called damaged when they are needed.
func (a *archive) checkKind(main string) error {
	names := slices.Sorted(maps.Keys(a.parts))
	has := func(prefix string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}

	switch {
	case slices.ContainsFunc(names, func(name string) bool { return a.parts[name].Flags&1 != 0 }):
		return encrypted()
	case strings.HasSuffix(main, ".bin") || has("xl/workbook.bin"):
		return notAWorkbook("a binary .xlsb workbook", saveAsWorkbook)
	case strings.HasPrefix(main, "word/") || strings.HasPrefix(main, "ppt/"):
		return notAWorkbook("a Word or PowerPoint document", checkExtension)
	case a.parts[main] != nil || has("xl/") || has("[content_types].xml"):
		return nil
	case has("mimetype") && has("content.xml"):
		return notAWorkbook("an OpenDocument file such as .ods", saveAsWorkbook)
	case has("index/document.iwa"):
		return notAWorkbook("an Apple Numbers document", saveAsWorkbook)
	}
	return notAWorkbook("a plain zip archive", "If it holds one table, give it the extension .zip")
}
