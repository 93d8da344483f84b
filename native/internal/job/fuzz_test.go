package job

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
)

// The fuzz targets go through whole jobs, so that what a reader lets through reaches the code behind it.

// describe splits a file, and returns every row with its side, or the error.
func describe(t *testing.T, path string, more fields) (string, *fault.Error) {
	var clean, trash string
	more["threads"] = 1
	end := finish(start("split", path, more), func(e Event) {
		if e.Kind == Retract {
			clean, trash = "", ""
		}
		for side, batch := range e.Batches {
			for row := range min(int(batch.NumRows()), 300) {
				for _, values := range batch.Columns() {
					one := array.NewSlice(values, int64(row), int64(row+1))
					*[]*string{&clean, &trash}[side] += fmt.Sprint(values.DataType(), one)
					one.Release()
				}
			}
		}
	})
	if end.Error != nil && end.Error.Kind == fault.Internal {
		t.Fatal(end.Error)
	}
	return clean + "\n" + trash, end.Error
}

// fuzzFile seeds f with the files in testdata that have the extension, and calls check with each mutation in a directory of its own.
func fuzzFile(f *testing.F, name string, check func(t *testing.T, path string)) {
	seeds, _ := filepath.Glob("testdata/*" + filepath.Ext(name))
	for _, seed := range seeds {
		content, err := os.ReadFile(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	path := filepath.Join(f.TempDir(), name)
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		check(t, path)
	})
}

func survives(t *testing.T, path string) {
	_, _ = describe(t, path, fields{"rules": rules("id > 1", "note LIKE 'p%'")})
}

// agreesWithPlainTwin is for text, where a panic in a parser is a bug and not the file's fault.
func agreesWithPlainTwin(t *testing.T, path string) {
	for _, lenient := range []bool{false, true} {
		read := fields{"trash_bad_lines": lenient}
		fast, fastErr := describe(t, path, fields{"rules": rules("id > 1"), "read": read})
		plain, plainErr := describe(t, path, fields{"rules": rules("id > 1"), "read": read, "plain": true})
		if fmt.Sprint(fastErr) != fmt.Sprint(plainErr) || fastErr == nil && fast != plain {
			t.Fatalf("fast: %q, %v\nplain: %q, %v", fast, fastErr, plain, plainErr)
		}
		if message := fmt.Sprint(fastErr); strings.Contains(message, "runtime error") || strings.Contains(message, "it changed") {
			t.Fatal(message)
		}
	}
}

func FuzzCSV(f *testing.F)         { fuzzFile(f, "a.csv", agreesWithPlainTwin) }
func FuzzJSON(f *testing.F)        { fuzzFile(f, "a.json", agreesWithPlainTwin) }
func FuzzMessagePack(f *testing.F) { fuzzFile(f, "a.msgpack", agreesWithPlainTwin) }
func FuzzParquet(f *testing.F)     { fuzzFile(f, "a.parquet", survives) }
func FuzzIPC(f *testing.F)         { fuzzFile(f, "a.arrow", survives) }
func FuzzAvro(f *testing.F)        { fuzzFile(f, "a.avro", survives) }

// FuzzXLSX mutates a sheet's XML, which a mutated archive would hide behind its checksum.
func FuzzXLSX(f *testing.F) {
	book, err := zip.OpenReader("testdata/book.xlsx")
	if err != nil {
		f.Fatal(err)
	}
	defer book.Close()
	fuzzFile(f, "sheet.xml", func(t *testing.T, path string) {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		sheet, _ := os.ReadFile(path)
		part, err := archive.CreateHeader(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml"})
		if err == nil {
			_, err = part.Write(sheet)
		}
		for _, other := range book.File {
			if !strings.Contains(other.Name, "sheet1") {
				err = cmp.Or(err, archive.Copy(other))
			}
		}
		if err := cmp.Or(err, archive.Close(), os.WriteFile(path+".xlsx", out.Bytes(), 0o600)); err != nil {
			t.Fatal(err)
		}
		agreesWithPlainTwin(t, path+".xlsx")
	})
}

func FuzzMap(f *testing.F) {
	fuzzFile(f, catalog.MapName, func(t *testing.T, path string) {
		for _, op := range []string{"doctor", "locate_row"} {
			if end := finish(start(op, filepath.Dir(path), fields{"row": 1}), nil); end.Error != nil && end.Error.Kind == fault.Internal {
				t.Fatal(end.Error)
			}
		}
	})
}

// FuzzRules judges codes and plain arrays, which must agree.
func FuzzRules(f *testing.F) {
	for _, seed := range []string{
		"id > 1", "note == plain", "day >= 2024-10-05 OR NOT paid", "abs(fare_amount * -2) / id BETWEEN 1e0 AND 9",
		"lower(note) NOT IN ('a', \"b\") AND `note` MATCHES '^p' IS NOT TRUE", "day - INTERVAL '3 hours' < '2025-01-01T00:00'",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		fast, err := describe(t, "testdata/flat.parquet", fields{"rules": rules(expression)})
		plain, _ := describe(t, "testdata/flat.parquet", fields{"rules": rules(expression), "plain": true})
		if err != nil && err.Kind != fault.Rule || fast != plain {
			t.Fatalf("%v\nfast: %s\nplain: %s", err, fast, plain)
		}
	})
}
