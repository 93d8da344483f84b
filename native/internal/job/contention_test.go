package job

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/klauspost/compress/gzip"

	"basalticred/native/internal/mem"
)

const manyWorkers = 32

// BenchmarkContention shows what would keep 32 cores from working, on a machine that need not have them. Its times
// mean nothing there. It reports the goroutines that have work, on average, and from the mutex and block profiles
// the time that others wait for a lock of the pool or of a pipeline. -mutexprofile and -blockprofile tell the rest.
func BenchmarkContention(b *testing.B) {
	dir := contentionData(b)
	given := rules("a > 0.5", "c < 900")
	count := func(name string) any { return CountRequest{Target: dir + name, Rules: given} }
	split := func(name string) any { return SplitRequest{Target: new(dir + name), Rules: given} }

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
			before, meanBusy := lockWaits(), sampleBusy()
			for b.Loop() {
				callWithEmptyPool(b, c.operation, c.request)
			}
			b.ReportMetric(meanBusy(), "busy")
			for name, wait := range lockWaits() {
				b.ReportMetric((wait-before[name])*1e3/float64(b.N), name+"-ms/op")
			}
		})
	}
}

// contentionData writes one large CSV file, and 64 small ones each as gzip and as Parquet.
func contentionData(b *testing.B) (dir string) {
	rng := rand.New(rand.NewPCG(1, 2))
	const header = "a,b,c,d\n"
	var rows []byte
	for range 200_000 {
		rows = fmt.Appendf(rows, "%.3f,%d,%d,%.2f\n", rng.Float64(), rng.IntN(9), rng.IntN(1000), rng.Float64()*99)
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(append([]byte(header), rows...)) // A buffer accepts any write.
	_ = packer.Close()

	dir = b.TempDir()
	write := func(name string, content []byte) {
		_ = os.MkdirAll(filepath.Dir(dir+name), 0o700)
		if err := os.WriteFile(dir+name, content, 0o600); err != nil {
			b.Fatal(err)
		}
	}
	write("/large.csv", append([]byte(header), bytes.Repeat(rows, 64)...))
	for i := range 64 {
		write(fmt.Sprintf("/gzip/%d.csv.gz", i), packed.Bytes())
	}
	mustSucceed(b, begin("ingest", IngestRequest{dir + "/gzip", dir + "/parquet", true}, Environment{}))
	return dir
}

// callWithEmptyPool keeps the batches of a call until it ends, unless it is a stream.
func callWithEmptyPool(b *testing.B, operation string, request any) {
	mem.SetBudget(0)
	environment := Environment{Threads: manyWorkers, Streaming: operation == "stream"}
	var kept []arrow.RecordBatch
	end := finish(begin(operation, request, environment), func(e Event) {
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

// sampleBusy counts the other goroutines that are running or could be, until mean is called.
func sampleBusy() (mean func() float64) {
	samples := []metrics.Sample{
		{Name: "/sched/goroutines/running:goroutines"},
		{Name: "/sched/goroutines/runnable:goroutines"},
		{Name: "/sched/goroutines/not-in-go:goroutines"},
	}
	stop, result := make(chan struct{}), make(chan float64)
	go func() {
		var sum, total float64
		for last := time.Now(); ; {
			select {
			case <-stop:
				result <- sum / total
				return
			case <-time.After(time.Millisecond):
			}
			metrics.Read(samples)
			busy := samples[0].Value.Uint64() + samples[1].Value.Uint64() + samples[2].Value.Uint64() - 1
			elapsed := time.Since(last).Seconds()
			sum, total, last = sum+float64(busy)*elapsed, total+elapsed, time.Now()
		}
	}()
	return func() float64 {
		close(stop)
		return <-result
	}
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
