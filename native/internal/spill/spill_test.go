package spill

import (
	"encoding/json"
	"os"
	"sync"
	"testing"
	"time"

	"basalticred/native/internal/mem"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, area *Area, text string) Block {
	t.Helper()
	block, err := area.Put(mem.Clone([]byte(text)))
	check(t, err)
	return block
}

func wantTail(t *testing.T, area *Area, block Block, want string) {
	t.Helper()
	var buffer []byte
	got, err := area.Read(block, 1, block.Size-1, &buffer)
	if check(t, err); string(got) != want {
		t.Errorf("read %q, not %q", got, want)
	}
	mem.Put(buffer)
}

func wantEntries(t *testing.T, dir string, want int) {
	t.Helper()
	if entries, _ := os.ReadDir(dir); len(entries) != want {
		t.Errorf("%v are in the directory", entries)
	}
}

func TestWhatSpillsHasNoName(t *testing.T) {
	root := t.TempDir()
	area := NewArea(root, 4)
	defer area.Close()
	first, second, third := put(t, area, "abc"), put(t, area, "defg"), put(t, area, "hi")
	wantTail(t, area, first, "bc")
	wantTail(t, area, second, "efg")
	wantTail(t, area, third, "i")
	wantEntries(t, root, 0)
}

func TestAnotherAreaReadsWhatIsShared(t *testing.T) {
	root := t.TempDir()
	coordinator, worker := NewArea(root, 100), NewArea("", 100)
	dir, err := coordinator.Share()
	check(t, err)
	check(t, worker.Join(dir))
	sent, err := json.Marshal(put(t, worker, "abc"))
	check(t, err)
	check(t, worker.Flush())
	worker.Close()

	var block Block
	check(t, json.Unmarshal(sent, &block))
	wantTail(t, coordinator, block, "bc")
	coordinator.Close()
	wantEntries(t, root, 0)
}

func TestWorkersShareAndFlushAtOnce(t *testing.T) {
	root := t.TempDir()
	area := NewArea(root, 0)
	defer area.Close()
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			_, err := area.Share()
			for i := 0; i < 100 && err == nil; i++ {
				if _, err = area.Put(mem.Clone([]byte("abc"))); err == nil {
					err = area.Flush()
				}
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	wantEntries(t, root, 1)
}

func TestOnlyAbandonedDirectoriesAreSwept(t *testing.T) {
	root, long := t.TempDir(), time.Now().Add(-time.Hour)
	running, next := NewArea(root, 0), NewArea(root, 0)
	defer running.Close()
	defer next.Close()
	held, err := running.Share()
	check(t, err)
	for _, dir := range []string{held + "-killed", root + "/" + prefix + "elsewhere@1", held} {
		check(t, os.MkdirAll(dir, 0o700))
		check(t, os.Chtimes(dir, long, long))
	}

	_, err = next.Share()
	check(t, err)
	wantEntries(t, root, 3)
	if _, err := os.Stat(held + "-killed"); err == nil {
		t.Error("the abandoned one is still there")
	}
}
