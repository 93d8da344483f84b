package job

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/rule"
)

type ending struct {
	Result json.RawMessage
	Error  *Raised
}

// finish plays Python's part, except that it has no readers.
func finish(j *Job, visit func(Event)) (end ending) {
	defer j.Close()
	for {
		e := j.Wait(time.Minute)
		switch e.Kind {
		case Pending:
			panic("the job hangs")
		case Ask:
			j.Reply(Reply{Err: fault.New(fault.Value, "there is no Python")})
		case Done:
			if err := json.Unmarshal(e.Message, &end); err != nil {
				panic(err)
			}
			return end
		}
		if visit != nil {
			visit(e)
		}
		e.release()
	}
}

// message uses the default budget. A small one would limit the heap to less than the fuzzer itself needs.
func message(operation string, request any, environment Environment) []byte {
	environment.Budget = 2 << 30
	encoded, _ := json.Marshal(request)
	envelope, _ := json.Marshal(Envelope{operation, environment, encoded})
	return envelope
}

func begin(operation string, request any, environment Environment) *Job {
	return Start(message(operation, request, environment), Reply{})
}

func rules(expressions ...string) Rules {
	given := Rules{OnMissing: rule.MissingSkips}
	for _, expression := range expressions {
		given.Given = append(given.Given, rule.Rule{Expression: expression})
	}
	return given
}

func rowsOf(batches []arrow.RecordBatch) (rows int64) {
	for _, batch := range batches {
		rows += batch.NumRows()
	}
	return rows
}

func mustSucceed(t testing.TB, j *Job) {
	t.Helper()
	if end := finish(j, nil); end.Error != nil {
		t.Fatal(end.Error)
	}
}

// bigFile returns a CSV file of several blocks, and the same rows as Parquet.
func bigFile(t *testing.T) []string {
	dir := t.TempDir()
	content := "x,s\n" + strings.Repeat("1,\"a,\nb\"\n-1,c\n", 150_000) + "2.5,late\n"
	if err := os.WriteFile(dir+"/a.csv", []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	mustSucceed(t, begin("ingest", IngestRequest{dir + "/a.csv", dir + "/out", true}, Environment{}))
	return []string{dir + "/a.csv", dir + "/out/a.parquet"}
}

func TestJobsAtOnceLoseNoRowAndNoMemory(t *testing.T) {
	var running sync.WaitGroup
	for _, path := range slices.Repeat(bigFile(t), 2) {
		running.Go(func() {
			var rows int64
			end := finish(
				begin("split", SplitRequest{&path, rules("x > 0"), true, false}, Environment{Threads: 4}),
				func(e Event) {
					rows += rowsOf(e.Batches)
					if e.Kind == Retract {
						rows = 0
					}
				},
			)
			if end.Error != nil || rows != 300_001 {
				t.Errorf("%s: got %d rows and the error %v", path, rows, end.Error)
			}
		})
	}
	running.Wait()
	if mem.Live() != 0 {
		t.Errorf("%d bytes were not freed", mem.Live())
	}
}

func TestKeyPassesOnManyThreadsFreeEverything(t *testing.T) {
	lake := filepath.Dir(bigFile(t)[0])
	keyed := rules("UNIQUE (s) KEEP LAST BY x", "UNIQUE (x)", "count(DISTINCT x) = 3")
	end := finish(begin("validate", ValidateRequest{Target: &lake, Rules: keyed}, Environment{Threads: 4}), nil)
	var report filter.Report
	if end.Error != nil || json.Unmarshal(end.Result, &report) != nil {
		t.Fatal(end.Error)
	}
	if report.Totals.Clean != 3 || !report.Rules[2].OK || mem.Live() != 0 {
		t.Errorf("%+v, %+v, and %d bytes were not freed", report.Totals, report.Rules[2].Observed, mem.Live())
	}
}

func TestAJobThatIsClosedEarlyFreesEverything(t *testing.T) {
	for _, path := range bigFile(t) {
		j := begin("stream", SplitRequest{Target: &path, Rules: rules("x > 0")},
			Environment{Threads: 4, Streaming: true})
		j.Wait(time.Minute).release()
		j.Close()
		if mem.Live() != 0 {
			t.Errorf("%s: %d bytes were not freed", path, mem.Live())
		}
	}
}
