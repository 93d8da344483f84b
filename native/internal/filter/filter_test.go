package filter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"syscall"
	"testing"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/target"
)

// A randomLake has CSV files of columns x and y, and knows what the rules must make of them.
type randomLake struct {
	files        *memory.Store
	clean, trash []string
	failed       [2]int64
	both         int64
}

var twoRules = inputtest.Rules("x > 10", "y != 3")

// newRandomLake has a late fraction in its largest file, which therefore takes two attempts.
func newRandomLake(rng *rand.Rand) *randomLake {
	l := &randomLake{files: memory.New()}
	for i, rows := range []int{0, 1, 700, 150_000, 64} {
		content := []byte("x,y\n")
		for row := range rows {
			x, y := float64(rng.IntN(100)), rng.IntN(8)
			if row == 149_000 {
				x += 0.5
			}
			content = fmt.Appendf(content, "%v,%d\n", x, y)
			l.judge(x, y, fmt.Sprintf("%d.csv,%d", i, row))
		}
		l.files.Put(fmt.Sprintf("/lake/%d.csv", i), string(content))
	}
	return l
}

func (l *randomLake) judge(x float64, y int, source string) {
	code := 0
	for i, holds := range []bool{x > 10, y != 3} {
		if !holds {
			code |= 1 << i
			l.failed[i]++
		}
	}
	if code == 3 {
		l.both++
	}
	if code == 0 {
		l.clean = append(l.clean, fmt.Sprintf("%v,%d", x, y))
	} else {
		l.trash = append(l.trash, fmt.Sprintf("%v,%d,%d,%s", x, y, code, source))
	}
}

func compile(t *testing.T, files store.Store, settings Settings) (*Filter, *target.Snapshot) {
	opener := inputtest.Opener(t, files, format.Options{})
	snapshot := inputtest.Must(opener.List("/lake", target.Options{}))
	settings.OnMissing = rule.MissingIsNull
	return inputtest.Must(New(opener, settings, "/lake", snapshot.Files)), snapshot
}

func TestEveryWayOfFilteringAgreesWithJudgingRowByRow(t *testing.T) {
	lake := newRandomLake(rand.New(rand.NewPCG(1, 2)))
	f, snapshot := compile(t, lake.files, Settings{Rules: twoRules, WithSource: true})
	split := func(files []target.File, out input.Output) error { return f.Split(files, out, nil) }
	for name, send := range map[string]func([]target.File, input.Output) error{"split": split, "stream": f.Stream} {
		var rows inputtest.Rows
		err := send(snapshot.Files, &rows)
		if err != nil || !slices.Equal(rows.Side(0), lake.clean) || !slices.Equal(rows.Side(1), lake.trash) {
			t.Errorf("%s gave %d and %d rows, with the error %v", name, len(rows.Side(0)), len(rows.Side(1)), err)
		}
	}

	report := inputtest.Must(f.Report(snapshot, inputtest.Must(f.Count(nil, snapshot.Files, true))))
	clean, trash := int64(len(lake.clean)), int64(len(lake.trash))
	if want := (Totals{Files: 5, Rows: clean + trash, Clean: clean, Trash: trash}); report.Totals != want {
		t.Errorf("the totals are %v, and not %v", report.Totals, want)
	}
	for i, r := range report.Rules {
		if r.Count.Failed != lake.failed[i] || r.Count.Alone != lake.failed[i]-lake.both || len(r.Count.Samples) != 5 {
			t.Errorf("rule %d has the counts %v", i, r.Count)
		}
	}
	if want := []Combination{{[]int{0, 1}, lake.both}}; !reflect.DeepEqual(report.Combinations, want) {
		t.Errorf("the combinations are %v, and not %v", report.Combinations, want)
	}
}

// A recorder is a collector that notes what becomes of each attempt at a file.
type recorder struct {
	mu       sync.Mutex
	attempts map[string][]string
}

type recordedFile struct {
	*recorder
	rel  string
	rows int
	kept bool
}

type recordedPart struct {
	file *recordedFile
	rows int
}

func (r *recorder) Begin(p *Pass) FileCollector { return &recordedFile{recorder: r, rel: p.File.Rel} }
func (f *recordedFile) Part() PartCollector     { return &recordedPart{file: f} }
func (p *recordedPart) Done()                   { p.file.rows += p.rows }

func (p *recordedPart) Add(chunk *format.Chunk, _ format.Position, _ *rule.Verdicts) {
	p.rows += chunk.Len
}

func (f *recordedFile) Keep() error {
	f.kept = true
	return nil
}

func (f *recordedFile) Discard() {
	f.mu.Lock()
	defer f.mu.Unlock()
	outcome := "discarded"
	if f.kept {
		outcome = fmt.Sprint("kept ", f.rows)
	}
	f.attempts[f.rel] = append(f.attempts[f.rel], outcome)
}

func TestACollectorKeepsOnlyTheAttemptThatHolds(t *testing.T) {
	f, snapshot := compile(t, newRandomLake(rand.New(rand.NewPCG(1, 2))).files, Settings{Rules: twoRules})
	r := &recorder{attempts: map[string][]string{}}
	inputtest.Must(f.Collect(snapshot.Files[2:4], r))
	if want := map[string][]string{"2.csv": {"kept 700"}, "3.csv": {"discarded", "kept 150000"}}; !reflect.DeepEqual(
		r.attempts, want) {
		t.Errorf("the attempts were %v", r.attempts)
	}
}

func TestTheVerdict(t *testing.T) {
	lenient, warning := twoRules[0], twoRules[0]
	lenient.Tolerance, warning.Severity = 0.5, "warn"
	for name, c := range map[string]struct {
		rule    rule.Rule
		content string
		want    []Failure
	}{
		"all is well":        {twoRules[0], "x\n11\n", nil},
		"a broken rule":      {twoRules[0], "x\n11\n1\n", []Failure{{BrokenRules, 1}}},
		"at the tolerance":   {lenient, "x\n11\n1\n", nil},
		"past the tolerance": {lenient, "x\n11\n1\n1\n", []Failure{{BrokenRules, 1}}},
		"a warning":          {warning, "x\n1\n", nil},
		"no rows":            {twoRules[0], "x\n", []Failure{{Cause: NoRows}}},
		"a damaged file":     {twoRules[0], "x\n\"11", []Failure{{UnreadableFiles, 1}, {Cause: NoRows}}},
	} {
		files, rules := memory.New(), []rule.Rule{c.rule}
		files.Put("/lake/a.csv", c.content)
		f, snapshot := compile(t, files, Settings{Rules: rules, SkipErrors: true})
		report := inputtest.Must(f.Report(snapshot, inputtest.Must(f.Count(nil, snapshot.Files, true))))
		if !slices.Equal(report.Failures, c.want) || report.OK != (c.want == nil) {
			t.Errorf("%s: ok is %t, for %v", name, report.OK, report.Failures)
		}
	}
}

func TestAFailingStoreIsNeverSkipped(t *testing.T) {
	for cause, skipped := range map[error]bool{
		syscall.EACCES: true, syscall.EIO: false, io.ErrUnexpectedEOF: false, context.DeadlineExceeded: false,
	} {
		files := memory.New()
		files.Put("/lake/a.csv", "x,y\n11,1\n")
		files.Put("/lake/b.csv", "x,y\n11,1\n")
		f, snapshot := compile(t, files, Settings{Rules: twoRules, SkipErrors: true})
		files.Inject = func(_, key string) error {
			if key == "/lake/b.csv" {
				return cause
			}
			return nil
		}
		counts, err := f.Count(nil, snapshot.Files, true)
		if (len(counts.Errors) == 1) != skipped || fault.Is(err, fault.Store) == skipped {
			t.Errorf("%v: skipped %v, with the error %v", cause, counts.Errors, err)
		}
	}
}

// A word that names a column of a later file must not be taken for text because that file could not be fetched.
func TestAFailingStoreDoesNotChangeWhatARuleMeans(t *testing.T) {
	files := memory.New()
	files.Put("/lake/a.csv", "zone\nhome\n")
	files.Put("/lake/b.csv", "zone,home\nwest,west\n")
	opener := inputtest.Opener(t, files, format.Options{})
	snapshot := inputtest.Must(opener.List("/lake", target.Options{}))
	files.Inject = func(_, key string) error {
		if key == "/lake/b.csv" {
			return errors.New("503")
		}
		return nil
	}
	_, err := New(opener, Settings{Rules: inputtest.Rules("zone == home")}, "/lake", snapshot.Files)
	if !fault.Is(err, fault.Store) {
		t.Errorf("got %v", err)
	}
}
