package pipeline

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/store/s3"
	"basalticred/native/internal/store/s3/s3test"
	"basalticred/native/internal/task"
)

// newStore returns the store that the tests run on, and a directory in it that does not exist yet.
// That is S3 under .ci/with-seaweedfs.
func newStore(t testing.TB) (store.Store, string) {
	if !s3test.IsReal() {
		return memory.New(), "/site"
	}
	server, dir := s3test.Start(t)
	config := s3.Config{Settings: s3.Settings{Variables: server.Variables()}, Budget: 1 << 30, Scratch: t.TempDir()}
	return inputtest.Must(s3.New(t.Context(), config)), dir
}

// A site is a contract with one table, of the columns id, k and x.
type site struct {
	testing.TB
	files store.Store
	root  string
	terms Terms
}

func newSite(t testing.TB, rules ...string) *site {
	s := &site{TB: t, terms: Terms{
		Name: "t", Columns: make([]ColumnTerms, 3), Compression: "zstd", MaxTrash: 0.7, OnRedelivery: actionReplace,
		Read: format.Options{TrashBadLines: true}, Tolerance: 1,
	}}
	s.files, s.root = newStore(t)
	s.setType(arrow.PrimitiveTypes.Int32)
	s.setRules(rules...)
	return s
}

func (s *site) setType(t arrow.DataType) {
	var fields []arrow.Field
	for _, name := range []string{"id", "k", "x"} {
		fields = append(fields, arrow.Field{Name: name, Type: t, Nullable: true})
	}
	s.terms.Schema = inputtest.Must(ipc.EncodeSchema(arrow.NewSchema(fields, nil)))
}

func (s *site) setRules(expressions ...string) {
	s.terms.Rules = nil
	for _, r := range inputtest.Rules(expressions...) {
		s.terms.Rules = append(s.terms.Rules, rule.Rule{Name: r.Name, Expression: r.Name, Severity: r.Severity,
			Tolerance: 1})
	}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) put(name, content string) {
	s.must(store.WriteFile(s.Context(), s.files, store.Join(s.root, name), func(w io.Writer) error {
		_, err := io.WriteString(w, content)
		return err
	}))
}

func (s *site) get(name string) string {
	object := inputtest.Must(s.files.Open(s.Context(), store.Join(s.root, name), nil))
	defer object.Close()
	var content strings.Builder
	s.must(store.Copy(s.Context(), &content, object))
	return content.String()
}

// deliver takes rows such as "1,2,3".
func (s *site) deliver(name string, rows ...string) {
	s.put("landing/"+name, "id,k,x\n"+strings.Join(rows, "\n")+"\n")
}

// do makes a call that reaches the site through a store.
func (s *site) do(files store.Store, operation func(Call) error) error {
	terms := s.terms
	terms.Places = TablePaths{Source: s.root + "/landing", Clean: s.root + "/clean", Trash: s.root + "/trash"}
	scratch := spill.NewArea(os.TempDir(), 1<<28)
	defer scratch.Close()
	opener := inputtest.Must(input.NewOpener(input.Config{
		Run: task.NewRun(s.Context(), 1<<30, 3), Store: files, Scratch: scratch,
	}))
	return operation(Call{Opener: opener, Contract: Contract{"c.toml", s.root + "/state", []Terms{terms}}})
}

func running(options RunOptions) func(Call) error {
	return func(call Call) error {
		_, err := Run(call, options)
		return err
	}
}

// names lists the files below a directory of the site, but for those that readers pass over.
func (s *site) names(dir string) (names []string) {
	entries, err := s.files.List(s.Context(), store.Join(s.root, dir), nil)
	if !fault.Missing(err) {
		s.must(err)
	}
	for _, entry := range entries {
		if name := store.Join(dir, entry.Name); entry.Kind == store.Directory {
			names = append(names, s.names(name)...)
		} else if entry.Name[0] != '.' && entry.Name[0] != '_' {
			names = append(names, name)
		}
	}
	return names
}

// copied returns the same site in another place.
func (s *site) copied() *site {
	other := *s
	other.files, other.root = newStore(s.TB)
	for _, name := range s.names("") {
		other.put(name, s.get(name))
	}
	return &other
}

// rows returns those that a reader of clean or trash finds, in order.
func (s *site) rows(side string) (rows []string) {
	s.must(s.do(s.files, func(call Call) error {
		for _, name := range s.names(side) {
			rows = append(rows, inputtest.Must(inputtest.Read(call.Opener, store.Join(s.root, name)))...)
		}
		return nil
	}))
	slices.Sort(rows)
	return rows
}

// status fails the test if the files disagree with the ledger.
func (s *site) status() (status string) {
	s.must(s.do(s.files, func(call Call) error {
		tables, err := Status(call)
		if err == nil {
			status = fmt.Sprint(tables[0].CleanRows, tables[0].TrashRows, tables[0].HeldFiles)
		}
		return err
	}))
	return status
}

// state is all that must come out the same, however a call was disturbed.
func (s *site) state() string {
	var kept []string
	for _, name := range slices.Concat(s.names("state/held"), s.names("state/duplicates"), s.names("state/staging")) {
		kept = append(kept, store.Base(name))
	}
	slices.Sort(kept)

	var events []string
	s.must(s.do(s.files, func(call Call) error {
		history, err := ReadHistory(call)
		for i := 0; err == nil && i < len(history.Events); i++ {
			e := history.Events[i]
			events = append(events, fmt.Sprint(e.File, e.Version, e.Outcome))
		}
		return err
	}))
	return fmt.Sprintln(s.rows("clean"), s.rows("trash"), kept, events, s.status())
}
