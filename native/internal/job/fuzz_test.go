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
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// The fuzz targets go through whole jobs, so that what a reader lets through reaches the code
// behind it. `./build.sh fuzz` runs them.

// A transcript holds the first rows of clean and of trash as text, however they were batched.
type transcript struct {
	text [2][]byte
	rows [2]int64
}

func (s *transcript) add(side int, batch arrow.RecordBatch) {
	const most = 200
	if s.rows[side] == 0 && batch.NumRows() > 0 {
		s.text[side] = append(s.text[side], batch.Schema().Fingerprint()...)
	}
	for row := range int(min(batch.NumRows(), most-s.rows[side])) {
		for _, values := range batch.Columns() {
			// arrow-go cannot print everything that is valid, such as an unknown time zone.
			_ = fault.Guard(func() error {
				s.text[side] = append(append(s.text[side], values.ValueStr(row)...), '|')
				return nil
			})
		}
	}
	s.rows[side] += batch.NumRows()
}

func (s *transcript) String() string { return fmt.Sprintf("%d %q", s.rows, s.text) }

// run finishes a job. Whatever the input, it must not fail by our fault, keep memory, or send
// an array that points outside its buffers.
func run(t *testing.T, operation string, request any, environment Environment) (string, *Raised) {
	var rows transcript
	environment.Threads = 1
	end := finish(begin(operation, request, environment), func(e Event) {
		if e.Kind == Retract {
			rows = transcript{}
		}
		for side, batch := range e.Batches {
			for _, values := range batch.Columns() {
				// Like pyarrow, we pass on a Parquet string that is not UTF-8.
				err := array.ValidateFull(values)
				if err != nil && !strings.Contains(strings.ToLower(err.Error()), "utf") {
					t.Errorf("a column of %s is not valid: %v", values.DataType(), err)
				}
			}
			rows.add(side, batch)
		}
	})
	if end.Error != nil && end.Error.Kind == fault.Internal {
		t.Fatal(end.Error)
	}
	if mem.Live() != 0 {
		t.Fatalf("%d bytes were not freed after %v", mem.Live(), end.Error)
	}
	return rows.String(), end.Error
}

// twins splits a file the fast way and the plain way. Their rows must be the same if both succeed.
func twins(t *testing.T, path string, rules Rules, options format.Options) (fastErr, plainErr *Raised) {
	request := SplitRequest{Target: &path, Rules: rules}
	fast, fastErr := run(t, "split", request, Environment{Read: options})
	plain, plainErr := run(t, "split", request, Environment{Read: options, Plain: true})
	if fastErr == nil && plainErr == nil && fast != plain {
		t.Fatalf("fast:  %s\nplain: %s", fast, plain)
	}
	return fastErr, plainErr
}

// fuzzFile seeds f with the files in testdata that have the name's extension, and calls check
// with each mutation under that name.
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
		if err := writeOld(path, content); err != nil {
			t.Fatal(err)
		}
		check(t, path)
	})
}

// writeOld backdates a file, as the store waits for the clock to tick before it reads a new one.
func writeOld(path string, content []byte) error {
	past := time.Now().Add(-time.Second)
	return cmp.Or(os.WriteFile(path, content, 0o600), os.Chtimes(path, past, past))
}

// checkText is for the formats without a schema, where a panic is a bug and not the file's fault.
func checkText(t *testing.T, path string) {
	for _, lenient := range []bool{false, true} {
		fastErr, plainErr := twins(t, path, rules("id > 1"), format.Options{TrashBadLines: lenient})
		message := fmt.Sprint(fastErr)
		if message != fmt.Sprint(plainErr) {
			t.Fatalf("fast:  %v\nplain: %v", fastErr, plainErr)
		}
		if strings.Contains(message, "runtime error") || strings.Contains(message, "it changed") {
			t.Fatal(message)
		}
		if fastErr == nil {
			return
		}
	}
}

// checkBinary compares no rows: two readers may make different things of a page that lies.
func checkBinary(t *testing.T, path string) {
	_, _ = run(t, "split", SplitRequest{Target: &path, Rules: rules("id > 1", "note LIKE 'p%'")}, Environment{})
}

func FuzzCSV(f *testing.F)         { fuzzFile(f, "a.csv", checkText) }
func FuzzJSON(f *testing.F)        { fuzzFile(f, "a.json", checkText) }
func FuzzMessagePack(f *testing.F) { fuzzFile(f, "a.msgpack", checkText) }
func FuzzParquet(f *testing.F)     { fuzzFile(f, "a.parquet", checkBinary) }
func FuzzAvro(f *testing.F)        { fuzzFile(f, "a.avro", checkBinary) }

func FuzzIPC(f *testing.F) {
	fuzzFile(f, "a.arrow", func(t *testing.T, path string) {
		_, _ = twins(t, path, rules("id > 1", "note LIKE 'p%'"), format.Options{})
	})
}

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
		err = cmp.Or(err, archive.Close(), writeOld(path+".xlsx", out.Bytes()))
		if err != nil {
			t.Fatal(err)
		}
		checkText(t, path+".xlsx")
	})
}

// FuzzMap has a lake with a file of the map's, and wants a damaged map to be drift and no more.
func FuzzMap(f *testing.F) {
	fuzzFile(f, catalog.MapName, func(t *testing.T, path string) {
		lake := filepath.Dir(path)
		if err := os.WriteFile(lake+"/a.parquet", nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := run(t, "doctor", DoctorRequest{Dir: lake}, Environment{}); err != nil &&
			err.Kind != fault.Mismatch {
			t.Fatal(err)
		}
		_, _ = run(t, "locate_row", LocateRequest{lake, 1}, Environment{})
		_, _ = run(t, "load_map", PathRequest{lake}, Environment{})
	})
}

// FuzzRules judges codes and the bounds of small row groups, and then plain arrays.
func FuzzRules(f *testing.F) {
	for _, seed := range []string{
		"id > 1",
		"note == plain",
		"abs(id) > 5 AND (1 / u) IS NOT NULL",
		"id * id - 3 <= 70 OR NOT note > 2",
		"day >= 2024-10-05 OR NOT paid",
		"abs(f * -2) / id BETWEEN 1e0 AND 9",
		"u NOT IN (9, NULL) IS FALSE OR is_nan(f) = paid",
		"length(trim(upper(note))) <> u OR note NOT LIKE 'p_a%'",
		"lower(note) NOT IN ('a', \"b\") AND `note` MATCHES '^p' IS NOT TRUE",
		"day - INTERVAL '3 hours' < '2025-01-01T00:00' AND day - DATE '2024-10-04' > PT1H",
		"CASE WHEN paid THEN round(f, -1) ELSE id % 3 END > coalesce(u, note, 0)",
		"CASE substr(note, -2, id) WHEN 'in' THEN day ELSE date(note) END IS DISTINCT FROM '2024-10-05'",
		"CAST(note AS decimal(9,2)) = nullif(floor(f), ceil(u)) OR note || id NOT ILIKE 'P%1'",
		"year(CAST(day AS timestamp[ms, tz=Asia/Tokyo])) IN (2024, 1 + 1, hour(day)) AND day < current_date",
		"note == id%u",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		fastErr, plainErr := twins(t, "testdata/groups.parquet", rules(expression), format.Options{})
		if fmt.Sprint(fastErr) != fmt.Sprint(plainErr) || fastErr != nil && fastErr.Kind != fault.Rule {
			t.Fatalf("fast:  %v\nplain: %v", fastErr, plainErr)
		}
	})
}
