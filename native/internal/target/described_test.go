package target

import (
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"basalticred/native/internal/store"
	"basalticred/native/internal/store/memory"
	"basalticred/native/internal/task"
)

type descriptions map[string]Description

func (d descriptions) Describes(name string) bool { _, has := d[name]; return has && name[0] != '/' }

func (d descriptions) Describe(name string) (*Description, error) {
	described := d[name]
	described.Files = slices.Clone(described.Files)
	return &described, nil
}

func lister(t *testing.T) Lister {
	files := memory.New()
	for _, key := range strings.Fields("/d/t/_delta_log/0.json /d/t/old /d/t/k=1/a /d/t/k=2/b /d/x/c.csv") {
		if err := store.WriteFile(t.Context(), files, key, func(io.Writer) error { return nil }); err != nil {
			t.Fatal(err)
		}
	}
	return Lister{Run: task.NewRun(t.Context(), 1<<30, 4), Store: files, Describer: descriptions{
		"list":  {Members: []string{"/d/x", "frame", "/d/t"}},
		"frame": {Table: &Table{Stream: "frame"}},
		"/d/t": {Table: &Table{ID: "id"}, Location: "/d/t", Files: []File{
			{Path: "/d/t/k=2/b", Partition: KeysOf("k=2")}, {Path: "/d/t/k=1/a", Partition: KeysOf("k=1")},
		}},
	}}
}

func TestAListKeepsItsOrder(t *testing.T) {
	s, err := lister(t).List("list", Options{Tables: true})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, file := range s.Files {
		names = append(names, file.Rel)
	}
	if got := strings.Join(names, " "); got != "x/c.csv stream-1 t/k=2/b t/k=1/a" {
		t.Errorf("its files are %s", got)
	}

	var crossed Files
	message, err := json.Marshal(Files(slices.Concat(s.Files, s.Files[:1])))
	if err == nil {
		err = json.Unmarshal(message, &crossed)
	}
	if err != nil || !reflect.DeepEqual([]File(crossed), append(s.Files, s.Files[0])) {
		t.Errorf("%s came back as %v, %v", message, crossed, err)
	}
	if strings.Count(string(message), `"id":`) != 1 {
		t.Errorf("%s does not have the table once", message)
	}
}

func TestOnlyThoseWhoAskGetATable(t *testing.T) {
	for _, given := range []string{"/d/t", "frame", "list"} {
		if _, err := lister(t).List(given, Options{}); err == nil || !strings.Contains(err.Error(), "only files") {
			t.Errorf("%s gave %v", given, err)
		}
	}
}

func TestAPrunedFileIsNotSuperseded(t *testing.T) {
	s, err := lister(t).List("/d/t", Options{Tables: true, PartitionFilter: "k=1"})
	if err != nil || len(s.Files) != 1 {
		t.Fatal(s, err)
	}
	for _, c := range []struct {
		path, id string
		want     bool
	}{
		{"/d/t/k=1/a", "id", false}, {"/d/t/k=2/b", "", false}, {"/d/x/c.csv", "", false}, {"/d/t2/a", "other", false},
		{"/d/t/old", "", true}, {"/moved/old", "id", true},
	} {
		if s.Supersedes(c.path, c.id) != c.want {
			t.Errorf("%+v does not hold", c)
		}
	}
}

func TestCommonRoot(t *testing.T) {
	for roots, want := range map[string]string{
		"/a/b,/a/bc": "/a", "/a,/b": "/", ",/a/b,": "/a/b", "s3://b/x,s3://b/y/z": "s3://b",
		"s3://b/x,s3://c/x": "", "/a,s3://b": "", "s3://b,/a,/a": "",
	} {
		var members []*Snapshot
		for root := range strings.SplitSeq(roots, ",") {
			members = append(members, &Snapshot{Root: root})
		}
		if got := commonRoot(members); got != want {
			t.Errorf("%s have %q in common, not %q", roots, got, want)
		}
	}
}
