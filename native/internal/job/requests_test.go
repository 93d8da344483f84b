package job

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	arrowparquet "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"basalticred/native/internal/publish"
	memorystore "basalticred/native/internal/store/memory"
)

const lakeFiles, rowGroups = 3, 4

// pagedLake has Parquet files of several row groups, whose columns have many pages each.
func pagedLake(t *testing.T) *memorystore.Store {
	const groupRows = 20_000
	rng := rand.New(rand.NewPCG(1, 2))
	var fields []arrow.Field
	var columns []arrow.Array
	for _, name := range []string{"a", "b", "c", "d"} {
		values := array.NewFloat64Builder(memory.DefaultAllocator)
		for range rowGroups * groupRows {
			values.Append(rng.Float64())
		}
		fields = append(fields, arrow.Field{Name: name, Type: values.Type()})
		columns = append(columns, values.NewArray())
	}

	schema := arrow.NewSchema(fields, nil)
	table := array.NewTableFromRecords(schema, []arrow.RecordBatch{array.NewRecordBatch(schema, columns, -1)})
	properties := arrowparquet.NewWriterProperties(
		arrowparquet.WithDataPageSize(8<<10), arrowparquet.WithDictionaryDefault(false))
	var content bytes.Buffer
	if err := pqarrow.WriteTable(table, &content, groupRows, properties, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	files := memorystore.New()
	for i := range lakeFiles {
		files.Put(fmt.Sprintf("/lake/%d.parquet", i), content.String())
	}
	return files
}

func requestsOf(t testing.TB, files *memorystore.Store, operation string, request any) (byOp map[string]int, all int) {
	mustSucceed(t, start(message(operation, request, Environment{}), Reply{}, files))
	byOp = files.Requests()
	for _, n := range byOp {
		all += n
	}
	return byOp, all
}

func TestACountTakesARequestPerColumnChunk(t *testing.T) {
	byOp, all := requestsOf(t, pagedLake(t), "count", CountRequest{Target: "/lake", Rules: rules("a > 0.5", "c > 0.5")})
	if chunks := lakeFiles * rowGroups * 2; all < chunks || all > chunks+2*lakeFiles {
		t.Errorf("%d column chunks took the requests %v", chunks, byOp)
	}
}

func TestAWriteReadsEachFooterAndEachRowGroupOnce(t *testing.T) {
	options := publish.LakeOptions{Input: "/lake", Compression: "none"}
	request := LakeRequest{Writing{Options: options, Rules: rules("a > 0.5")}, "/clean", "/trash"}
	if byOp, _ := requestsOf(t, pagedLake(t), "write_lake", request); byOp["read"] != lakeFiles*(1+rowGroups) {
		t.Errorf("it took the requests %v", byOp)
	}
}

// BenchmarkRequests reports the requests that counting BENCH_COLUMNS of the Parquet files in BENCH_LAKE takes.
func BenchmarkRequests(b *testing.B) {
	entries, err := os.ReadDir(os.Getenv("BENCH_LAKE"))
	if err != nil {
		b.Skip("BENCH_LAKE is not a directory")
	}
	files := memorystore.New()
	for _, entry := range entries {
		content, err := os.ReadFile(os.Getenv("BENCH_LAKE") + "/" + entry.Name())
		if err != nil {
			b.Fatal(err)
		}
		files.Put("/lake/"+entry.Name(), string(content))
	}
	var expressions []string
	for name := range strings.SplitSeq(os.Getenv("BENCH_COLUMNS"), ",") {
		expressions = append(expressions, name+" > 0")
	}

	for b.Loop() {
		_, all := requestsOf(b, files, "count", CountRequest{Target: "/lake", Rules: rules(expressions...)})
		b.ReportMetric(float64(all), "requests")
	}
}
