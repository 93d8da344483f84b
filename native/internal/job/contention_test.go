package job

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/gzip"

	"basalticred/native/internal/mem"
	memorystore "basalticred/native/internal/store/memory"
)

const manyWorkers = 32

// BenchmarkContention shows what would keep 32 cores from working, on a machine that need not have them. Its times
// mean nothing there. It reports how many reads can be under way at once, and from the mutex and block profiles
// the time that others wait for a lock of the pool or of a pipeline. -mutexprofile and -blockprofile tell the rest.
func BenchmarkContention(b *testing.B) {
	files := contentionData(b)
	given := rules("a > 0.5", "c < 900")
	count := func(name string) any { return CountRequest{Target: name, Rules: given} }
	split := func(name string) any { return SplitRequest{Target: &name, Rules: given} }

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(manyWorkers))
	defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
	runtime.SetBlockProfileRate(1)
	defer runtime.SetBlockProfileRate(0)
	for _, c := range []struct {
		name, operation string
		request         any
	}{
		{"split", "split", split("/parquet")},
		{"count_csv", "count", count("/large.csv")},
		{"count_gzip", "count", count("/gzip")},
		{"stream_parquet", "stream", split("/parquet")},
		{"stream_gzip", "stream", split("/gzip")},
	} {
		b.Run(c.name, func(b *testing.B) {
			call := func() { callWithEmptyPool(b, files, c.operation, c.request) }
			reads, before := readsAtOnce(files, call), lockWaits()
			for b.Loop() {
				call()
			}
			b.ReportMetric(float64(reads), "reads-at-once")
			for name, wait := range lockWaits() {
				b.ReportMetric((wait-before[name])*1e3/float64(b.N), name+"-ms/op")
			}
		})
	}
}

// contentionData writes one large CSV file, and 128 small ones each as gzip and as Parquet.
func contentionData(b *testing.B) *memorystore.Store {
	rng := rand.New(rand.NewPCG(1, 2))
	const header = "a,b,c,d\n"
	var rows []byte
	for range 50_000 {
		rows = fmt.Appendf(rows, "%.3f,%d,%d,%.2f\n", rng.Float64(), rng.IntN(9), rng.IntN(1000), rng.Float64()*99)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(append([]byte(header), rows...)) // A buffer accepts any write.
	_ = packer.Close()

	files := memorystore.New()
	files.Put("/large.csv", header+strings.Repeat(string(rows), 256))
	for i := range 128 {
		files.Put(fmt.Sprintf("/gzip/%d.csv.gz", i), packed.String())
	}
	mustSucceed(b, start(message("ingest", IngestRequest{"/gzip", "/parquet", true}, Environment{}), Reply{}, files))
	return files
}

// callWithEmptyPool keeps the batches of a call until it ends, unless it is a stream.
func callWithEmptyPool(b *testing.B, files *memorystore.Store, operation string, request any) {
	mem.SetBudget(0)
	environment := Environment{Threads: manyWorkers, Streaming: operation == "stream"}
	var kept []arrow.RecordBatch
	end := finish(start(message(operation, request, environment), Reply{}, files), func(e Event) {
		for _, batch := range e.Batches {
			if !environment.Streaming {
				batch.Retain()
				kept = append(kept, batch)
			}
		}
	})
	Event{Batches: kept}.release()
	if end.Error != nil {
		b.Fatal(end.Error)
	}
}

// readsAtOnce returns the most reads that are under way during a call, if each takes far longer than the work on it.
func readsAtOnce(files *memorystore.Store, call func()) (most int) {
	var mu sync.Mutex
	var reading int
	count := func(change int) {
		mu.Lock()
		defer mu.Unlock()
		reading += change
		most = max(most, reading)
	}
	files.Inject = func(op, _ string) error {
		if op == "read" {
			count(1)
			time.Sleep(5 * time.Millisecond)
			count(-1)
		}
		return nil
	}
	call()
	files.Inject = nil
	return most
}

// lockWaits returns the seconds of waiting so far, by profile and by the package that uses the lock.
func lockWaits() map[string]float64 {
	waits := map[string]float64{"mutex-mem": 0, "mutex-task": 0, "block-mem": 0, "block-task": 0}
	for _, profile := range []string{"mutex", "block"} {
		var text strings.Builder
		_ = pprof.Lookup(profile).WriteTo(&text, 1)
		var perSecond, cycles float64
		inLock := false
		for line := range strings.Lines(text.String()) {
			switch fields := strings.Fields(line); {
			case strings.HasPrefix(line, "cycles/second="):
				perSecond, _ = strconv.ParseFloat(fields[0][len("cycles/second="):], 64)
			case len(fields) > 2 && fields[2] == "@": // A record starts, and its frames follow from the innermost on.
				cycles, _ = strconv.ParseFloat(fields[0], 64)
				inLock = false
			case strings.Contains(line, "sync.(*Mutex)"):
				inLock = true
			case inLock:
				for _, user := range []string{"mem", "task"} {
					if strings.Contains(line, "/internal/"+user+".") {
						waits[profile+"-"+user] += cycles / perSecond
					}
				}
				inLock = false
			}
		}
	}
	return waits
}
