package job

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	memorystore "basalticred/native/internal/store/memory"
)

// A watched store counts the files that are open.
type watched struct {
	store.Store
	mu             sync.Mutex
	open, mostOpen int
}

func (w *watched) count(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open += change
	w.mostOpen = max(w.mostOpen, w.open)
}

func (w *watched) Open(ctx context.Context, key string, expected *store.Version) (store.Object, error) {
	object, err := w.Store.Open(ctx, key, expected)
	if err != nil {
		return nil, err
	}
	w.count(1)
	return watchedObject{object, w}, nil
}

type watchedObject struct {
	store.Object
	by *watched
}

func (o watchedObject) Close() {
	o.Object.Close()
	o.by.count(-1)
}

// streamed describes each pair of a stream and then its error, or only so many pairs.
func streamed(t *testing.T, lake store.Store, environment Environment, most int) (seen []string) {
	files := &watched{Store: lake}
	environment.Streaming = true
	request := SplitRequest{Target: new("/lake"), Rules: rules("x > 2"), WithSource: true}
	j := start(message("stream", request, environment), Reply{}, files)
	for done := false; !done && len(seen) < most; {
		e := j.Wait(time.Minute)
		if done = e.Kind != Batches; done {
			seen = append(seen, string(e.Message))
		} else {
			seen = append(seen, fmt.Sprint(e.File, e.Batches[0].NumRows(), e.Batches[1], string(e.Message)))
		}
		e.release()
	}

	j.Close()
	if files.open != 0 || files.mostOpen > environment.Threads || mem.Live() != 0 {
		t.Fatalf("%d of %d files stay open, and %d bytes live", files.open, files.mostOpen, mem.Live())
	}
	return seen
}

func TestAStreamOfManyFilesIsThatOfOneAtATime(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for round := range 12 {
		lake := memorystore.New()
		for i := range 30 {
			content := fmt.Sprintf("x,s\n%d,a\n1,b\n", i)
			switch kind := rng.IntN(40); {
			case kind < 4:
				content = "x,s\n"
			case kind == 4:
				content += strings.Repeat("7,"+strings.Repeat("long", 50)+"\n", 25_000)
			case kind == 5 && round%2 == 0 && i > 0:
				content += "1,2,3,4\n5,c\n"
			}
			if rng.IntN(10) == 0 && i > 0 { // Its rule is left out, with a warning.
				content = "y" + content[1:]
			}
			lake.Put(fmt.Sprintf("/lake/%02d.csv", i), content)
		}

		want := streamed(t, lake, Environment{Threads: 1}, 1000)
		for _, threads := range []int{2, 3, 16} {
			if got := streamed(t, lake, Environment{Threads: threads}, 1000); !slices.Equal(got, want) {
				t.Fatalf("on %d threads got %q, want %q", threads, got, want)
			}
			most := 1 + rng.IntN(len(want))
			if got := streamed(t, lake, Environment{Threads: threads}, most); !slices.Equal(got, want[:most]) {
				t.Fatalf("on %d threads got %q, want the first %d of %q", threads, got, most, want)
			}
		}
	}
}

func TestAStreamEndsAtTheFirstFileWithABadPage(t *testing.T) {
	lake := pagedLake(t)
	for name, good := range lake.Contents("/lake") {
		if !strings.HasSuffix(name, "0.parquet") {
			bad := good[:len(good)/2] + strings.Repeat("\xff", 20<<10) + good[len(good)/2+20<<10:]
			lake.Put(name, bad)
		}
	}
	want := streamed(t, lake, Environment{Threads: 1}, 1000)
	got := streamed(t, lake, Environment{Threads: 8}, 1000)
	if !slices.Equal(got, want) || len(got) <= rowGroups || !strings.Contains(got[len(got)-1], "/lake/1.parquet: ") {
		t.Errorf("got %q, want %q", got, want)
	}
}
