package job

import (
	"os"
	"testing"
)

// BenchmarkRequest runs the request in BENCH_REQUEST, so that any call can be profiled with -cpuprofile.
func BenchmarkRequest(b *testing.B) {
	request := os.Getenv("BENCH_REQUEST")
	if request == "" {
		b.Skip("BENCH_REQUEST is not set")
	}
	for b.Loop() {
		if outcome := finish(Start([]byte(request), Reply{}), nil); outcome.Error != nil {
			b.Fatal(outcome.Error)
		}
	}
}
