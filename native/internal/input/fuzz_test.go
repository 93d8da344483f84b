package input_test

import (
	"archive/zip"
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/store/memory"
)

// readAnyhow reads a file that may be anything. That may fail, but not by our fault.
func readAnyhow(t *testing.T, key, content string) ([]string, error) {
	files := memory.New()
	files.Put(key, content)
	rows, err := inputtest.Read(inputtest.Opener(t, files, format.Options{}), key)
	if err != nil && fault.From(err).Kind == fault.Internal {
		t.Fatal(err)
	}
	return rows, err
}

// workbookParts holds the name and content of each part of a small workbook.
var workbookParts = [][2]string{
	{"_rels/.rels", `<r><Relationship Id="1" Type="a/officeDocument" Target="xl/workbook.xml"/></r>`},
	{"xl/workbook.xml", `<?xml version="1.0" encoding="latin1"?><w><workbookPr date1904="1"/>` +
		`<sheets><sheet name="a" id="1"/><sheet name="b" state="hidden" id="2"/></sheets></w>`},
	{"xl/_rels/workbook.xml.rels", `<r><Relationship Id="1" Type="a/worksheet" Target="a%20b.xml"/>` +
		`<Relationship Id="2" Type="a/worksheet" Target="\xl\b.xml"/>` +
		`<Relationship Type="a/styles" Target="s.xml"/><Relationship Type="a/sharedStrings" Target="t.xml"/></r>`},
	{"xl/s.xml", `<s><numFmts><numFmt numFmtId="164" formatCode="[Red]yyyy\-mm"/></numFmts>` +
		`<cellXfs><xf numFmtId="164"/></cellXfs></s>`},
	{"xl/t.xml", `<sst><si><r><t>d_x0061_y</t></r><rPh><t>hint</t></rPh></si></sst>`},
	{"xl/a b.xml", `<worksheet><sheetData><row><c t="s"><v>0</v></c></row>` +
		`<row><c s="0"><v>1</v></c></row></sheetData></worksheet>`},
	{"xl/b.xml", `<worksheet><sheetData><row><c><f>A1</f></c></row></sheetData></worksheet>`},
}

// FuzzWorkbookParts changes the name and content of any one part. A mutated archive would fail its checksums.
func FuzzWorkbookParts(f *testing.F) {
	for i, part := range workbookParts {
		f.Add(uint8(i), part[0], part[1])
	}
	f.Fuzz(func(t *testing.T, pick uint8, name, content string) {
		parts := slices.Clone(workbookParts)
		parts[int(pick)%len(parts)] = [2]string{name, content}
		var packed strings.Builder
		archive := zip.NewWriter(&packed)
		for _, part := range parts {
			if member, err := archive.CreateHeader(&zip.FileHeader{Name: part[0]}); err == nil {
				_, _ = io.WriteString(member, part[1]) // A name that is a directory's takes no content.
			}
		}
		if archive.Close() != nil {
			t.Skip("no member has such a name")
		}

		rows, err := readAnyhow(t, "/a.xlsx", packed.String())
		if slices.Equal(parts, workbookParts) && !slices.Equal(rows, []string{"1904-01-02"}) {
			t.Fatalf("the sound workbook gave %q, %v", rows, err)
		}
	})
}

// FuzzMisnamed reads bytes that have to be told apart: under a workbook's name, and under that of compressed text.
func FuzzMisnamed(f *testing.F) {
	for _, seed := range []string{
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + strings.Repeat("\x00", 504) + "B\x00o\x00o\x00k",
		"<html>", `{"a": 1}`, "a;b\n1;2\n", "\x81\xa1a\x01", "BZh9\x17rE8P\x90\x00\x00\x00\x00",
		"\xfd7zXZ\x00\x00\x00\xff\x12\xd9\x41\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\x01\x00\x03a,b\n",
		"\x50\x2a\x4d\x18\x00\x00\x00\x00\x28\xb5\x2f\xfd\x20\x04\x21\x00\x00a,b\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		_, _ = readAnyhow(t, "/a.xlsx", content)
		_, _ = readAnyhow(t, "/a.csv.xz", content)
	})
}

// FuzzDeletions compares a slice of a table's file with leaving out the rows of a bitmap one by one.
func FuzzDeletions(f *testing.F) {
	f.Add([]byte{0b101}, uint16(1), uint8(3))
	f.Add(bytes.Repeat([]byte{0xff}, 40), uint16(100), uint8(200))
	f.Add(bytes.Repeat([]byte{1}, 126), uint16(0), uint8(0))
	opener, file := tableFile(f, i64)
	all, err := read(opener, file, format.Request{})
	if err != nil {
		f.Fatal(err)
	}

	f.Fuzz(func(t *testing.T, bitmap []byte, from uint16, count uint8) {
		var live []string
		for row, text := range all {
			if row/8 >= len(bitmap) || bitmap[row/8]>>(row%8)&1 == 0 {
				live = append(live, text)
			}
		}
		isPastEnd := slices.ContainsFunc(bitmap[min(len(bitmap), storedRows/8):], func(b byte) bool { return b != 0 })

		first, end := int(from), int(from)+int(count)+1
		file.Deleted = compressed(kernel.FromBitmap(bitmap, 0, 8*len(bitmap)))
		got, err := read(opener, file, format.Request{From: int64(first), To: int64(end)})
		if isPastEnd != fault.Is(err, fault.Unreadable) {
			t.Fatal(isPastEnd, err)
		}
		if want := live[min(first, len(live)):min(end, len(live))]; !isPastEnd && !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v, with %v", got, want, err)
		}
	})
}
