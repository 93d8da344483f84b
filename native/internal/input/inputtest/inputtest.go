// Package inputtest is what the tests of the packages above input share.
package inputtest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/cockroachdb/datadriven"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// Must returns a value whose making must not fail.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Opener returns that of a call on four workers. The test fails if it ends with memory that is not freed.
func Opener(t testing.TB, files store.Store, options format.Options) *input.Opener {
	t.Cleanup(func() {
		if mem.Live() != 0 {
			t.Errorf("%d bytes were not freed", mem.Live())
		}
	})
	run := task.NewRun(t.Context(), 1<<30, 4)
	return Must(input.NewOpener(input.Config{Run: run, Store: files, Options: options}))
}

// Rules returns error rules that are named by their expressions.
func Rules(expressions ...string) (rules []rule.Rule) {
	for _, expression := range expressions {
		rules = append(rules, rule.Rule{Name: expression, Expression: expression, Severity: "error"})
	}
	return rules
}

// Rows is an input.Output that keeps each row as its cells' text, with commas between them.
type Rows struct {
	mu     sync.Mutex
	byFile map[int]*[2][]string
}

// Send implements input.Output.
func (r *Rows) Send(file int, batches ...arrow.RecordBatch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byFile == nil {
		r.byFile = map[int]*[2][]string{}
	}
	if r.byFile[file] == nil {
		r.byFile[file] = new([2][]string)
	}
	for side, batch := range batches {
		for row := range int(batch.NumRows()) {
			cells := make([]string, batch.NumCols())
			for col, values := range batch.Columns() {
				cells[col] = values.ValueStr(row)
			}
			r.byFile[file][side] = append(r.byFile[file][side], strings.Join(cells, ","))
		}
		batch.Release()
	}
	return nil
}

// Retract implements input.Output.
func (r *Rows) Retract(file int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byFile, file)
	return nil
}

// Side returns the rows of the first or second batch of each pair, in the order of the files.
func (r *Rows) Side(side int) (rows []string) {
	for _, file := range slices.Sorted(maps.Keys(r.byFile)) {
		rows = append(rows, r.byFile[file][side]...)
	}
	return rows
}

// Read returns the rows of a file.
func Read(opener *input.Opener, key string) ([]string, error) {
	var rows Rows
	err := opener.With(target.File{Path: key}, func(t *input.Table) error {
		if err := t.Infer(nil, 0); err != nil {
			return err
		}
		send := func(batch *input.Batch) error { return rows.Send(0, batch.Record()) }
		return t.Read(format.Request{}, format.All(t.Schema().NumFields()), send)
	})
	return rows.Side(0), err
}

// A Command is a step of a script. It returns what it has found, a line each.
type Command func(d *datadriven.TestData, opener *input.Opener) ([]string, error)

// RunScripts runs each file in testdata on a store of its own. What a command prints is followed by its
// warnings, or is its error. Beside the given commands there are these:
//
//	put KEY    gives a file the command's input
//	remove KEY
//
// Any command takes fail=(OP,KEY), which has the store answer such requests with a 503.
// go test -rewrite records what the commands print.
func RunScripts(t *testing.T, commands map[string]Command) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		files := memory.New()
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			files.Inject = failing(d)
			opener := Opener(t, files, format.Options{})
			var lines []string
			var err error
			switch d.Cmd {
			case "put":
				files.Put(d.CmdArgs[0].Key, strings.TrimPrefix(d.Input+"\n", "\n"))
			case "remove":
				err = files.Remove(t.Context(), d.CmdArgs[0].Key)
			default:
				lines, err = commands[d.Cmd](d, opener)
			}

			if err != nil {
				return fmt.Sprintf("%s: %v", fault.From(err).Kind, err)
			}
			for _, warning := range opener.Run.Notes.Warnings() {
				lines = append(lines, "warning: "+fault.Word(warning).Python)
			}
			return strings.Join(lines, "\n")
		})
	})
}

func failing(d *datadriven.TestData) func(op, key string) error {
	arg, _ := d.Arg("fail")
	return func(op, key string) error {
		if slices.Equal(arg.Vals, []string{op, key}) {
			return errors.New("503")
		}
		return nil
	}
}
