package job

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/publish"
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

// FuzzKeysAndAggregates wants a report or a RuleError, where FuzzRules would only warn of an aggregate.
func FuzzKeysAndAggregates(f *testing.F) {
	f.Add("UNIQUE (id % 7, note) KEEP LAST BY day, -f")
	f.Add("UNIQUE (CASE WHEN paid THEN CAST(f AS decimal(9,2)) END)")
	f.Add("count(DISTINCT note, day) / count(*) > avg(u) OR max(day) < now() - INTERVAL '1 day'")
	f.Add("sum(id * id) BETWEEN stddev(f) AND count_if(note LIKE 'p%') AND min(note) > 'a'")
	f.Fuzz(func(t *testing.T, expression string) {
		request := SplitRequest{Target: new("testdata/groups.parquet"), Rules: rules(expression), Report: true}
		if _, err := run(t, "split", request, Environment{}); err != nil && err.Kind != fault.Rule {
			t.Fatal(err)
		}
	})
}

// FuzzPacked reads text out of an archive or a compressed file.
func FuzzPacked(f *testing.F) {
	const content = "id,note\n1,a\n2,b\n"
	var zipped, gzipped bytes.Buffer
	archive, stream := zip.NewWriter(&zipped), gzip.NewWriter(&gzipped)
	member, err := archive.Create("dir/a.csv")
	if err == nil {
		_, err = io.WriteString(io.MultiWriter(member, stream), content)
	}
	if err := cmp.Or(err, archive.Close(), stream.Close()); err != nil {
		f.Fatal(err)
	}
	f.Add(zipped.Bytes())
	f.Add(gzipped.Bytes())
	fuzzFile(f, "a.zip", checkBinary)
}

// FuzzDialect reads text under options, which FuzzCSV leaves to be guessed.
func FuzzDialect(f *testing.F) {
	f.Add([]byte("Title\nid;note\n1.000,5;'a\\'b'\n"), ";", "'", `\`, "latin-1", ",", int8(1))
	f.Add([]byte("id||day\r\n2||\x83\x41\r\n"), "||", "", "", "shift_jis", "", int8(-1))
	path := filepath.Join(f.TempDir(), "a.csv")
	f.Fuzz(func(t *testing.T, content []byte, delimiter, quote, escape, encoding, decimal string, skip int8) {
		options := format.Options{
			Delimiter: delimiter, Quote: &quote, Escape: escape, Encoding: encoding, Decimal: decimal,
			TrashBadLines: true,
		}
		if skip >= 0 {
			options.SkipRows = new(int(skip))
		}
		if err := writeOld(path, content); err != nil {
			t.Fatal(err)
		}
		_, _ = twins(t, path, rules("id > 1"), options)
	})
}

// FuzzFooter has text under a key of a Parquet footer that we interpret. The file is the input of a lake, and also
// stands in the place of its output.
func FuzzFooter(f *testing.F) {
	seeds := [][2]string{
		{"pandas", `{"index_columns": [{"kind": "range", "name": "i", "start": 5, "stop": 1, "step": -2}], ` +
			`"columns": [{"name": NaN, "field_name": "id"}]}`},
		{"geo", `{"columns": {"id": {}}}`},
		{"org.apache.spark.sql.parquet.row.metadata", `{"type": "struct", "fields": [{"name": "id"}]}`},
		{"basaltic_red.rules", `[{"name": "a", "expression": "id > 0", "severity": "error"}]`},
		{"basaltic_red.stamp", `{"side": "clean", "source": "a", "semantics": 1, "table_keys": [{"name": "k"}]}`},
	}
	for i, seed := range seeds {
		f.Add(uint8(i), seed[1])
	}
	f.Fuzz(func(t *testing.T, key uint8, text string) {
		metadata := arrow.NewMetadata([]string{seeds[int(key)%len(seeds)][0]}, []string{text})
		schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, &metadata)
		table := inputtest.Must(array.TableFromJSON(memory.DefaultAllocator, schema, []string{`[{"id":1},{"id":2}]`}))
		defer table.Release()
		var file bytes.Buffer
		if pqarrow.WriteTable(table, &file, 2, nil, pqarrow.DefaultWriterProps()) != nil {
			t.Skip("the text is not UTF-8")
		}

		dir := t.TempDir()
		path := dir + "/a.parquet"
		err := cmp.Or(os.Mkdir(dir+"/clean", 0o700), writeOld(path, file.Bytes()),
			writeOld(dir+"/clean/a.parquet", file.Bytes()))
		if err != nil {
			t.Fatal(err)
		}
		checkBinary(t, path)
		writing := Writing{Rules: rules("id > 1"), Options: publish.LakeOptions{
			Input: path, Compression: "zstd", Incremental: true, Overwrite: true,
		}}
		_, raised := run(t, "write_lake", LakeRequest{writing, dir + "/clean", dir + "/trash"}, Environment{})
		if raised != nil && !strings.Contains(text, "partition") {
			t.Fatal(raised)
		}
	})
}
