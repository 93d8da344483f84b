package job

import (
	"cmp"
	"slices"

	"basalticred/native/internal/cast"
	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format/ipc"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// A ReadRequest asks for the rows of a target, or for a slice of them.
type ReadRequest struct {
	Target string         `json:"target"`
	Slice  *catalog.Slice `json:"slice,omitempty"`
	// Files, unless nil, have been listed already. They are read in place of the target, which is then only a name.
	Files []target.File `json:"files,omitempty"`
	// Without holds the paths of files that are not read.
	Without []string `json:"without,omitempty"`
}

func (c *call) read(r ReadRequest) (_ Sent, err error) {
	snapshot := &target.Snapshot{Given: r.Target, Files: r.Files}
	if r.Files == nil {
		if snapshot, err = c.opener.List(r.Target, target.Options{Tables: true}); err != nil {
			return Sent{}, err
		}
	}
	leaveOut(snapshot, r.Without)
	slice := cmp.Or(r.Slice, &catalog.Slice{Limit: catalog.Everything})
	return Sent{Paths: snapshot.Paths()}, catalog.Read(c.opener, snapshot, *slice, c.job)
}

// leaveOut takes the files with these paths out of a snapshot.
func leaveOut(snapshot *target.Snapshot, paths []string) {
	slices.Sort(paths)
	snapshot.Files = slices.DeleteFunc(snapshot.Files, func(file target.File) bool {
		_, isLeftOut := slices.BinarySearch(paths, file.Path)
		return isLeftOut
	})
}

// A PathRequest is that of an operation on one file, directory or target.
type PathRequest struct {
	Path string `json:"path"`
}

// A Listed file is one of a target, for SQL, the data dictionary and the graph. To those a whole table is one file,
// which is good only for its schema.
type Listed struct {
	File target.File `json:"file"`
	Stem string      `json:"stem"`
	// DiskParquet, unless empty, is the path at which another engine can read the file as Parquet.
	DiskParquet string `json:"disk_parquet"`
	// Target is what to read for its rows, Paths are the files that this takes, and Keys their partition values.
	// They are set for a table only.
	Target string         `json:"target,omitempty"`
	Paths  []string       `json:"paths,omitempty"`
	Keys   [][]target.Key `json:"keys,omitempty"`
}

func (c *call) list(r PathRequest) (files []Listed, err error) {
	snapshot, err := c.opener.List(r.Path, target.Options{Tables: true})
	if err != nil {
		return nil, err
	}
	for _, leaf := range snapshot.Leaves() {
		if leaf.Table != nil {
			whole := target.File{Path: leaf.Name, Table: &target.Table{Stream: leaf.Name}}
			stem := cmp.Or(store.Base(leaf.Root), leaf.Name)
			listed := Listed{File: whole, Stem: stem, Target: leaf.Given, Paths: leaf.Paths()}
			for _, file := range leaf.Files {
				listed.Keys = append(listed.Keys, append([]target.Key{}, file.Partition...))
			}
			files = append(files, listed)
			continue
		}
		for _, file := range leaf.Files {
			match, known := c.opener.Formats.ForFile(store.Base(file.Path))
			listed := Listed{File: file, Stem: match.Stem}
			if known && match.Parquet && match.Walked() {
				listed.DiskParquet = c.opener.Store.DiskPath(file.Path)
			}
			files = append(files, listed)
		}
	}
	return files, nil
}

// schema sends an empty batch with the types that hold for a whole file.
func (c *call) schema(file target.File) (Nothing, error) {
	return Nothing{}, c.opener.With(file, func(t *input.Table) error {
		if err := t.Infer(nil, 0); err != nil {
			return err
		}
		return c.job.Send(0, input.EmptyBatch(t.Schema()).Record())
	})
}

// A UniteRequest asks for an empty batch with the schema that one table of several must have.
type UniteRequest struct {
	// Schemas are in IPC form.
	Schemas [][]byte `json:"schemas"`
}

// A UniteResult has a clash in place of the batch, if there is no such schema.
type UniteResult struct {
	Clash *cast.Clash `json:"clash"`
}

func (c *call) unite(r UniteRequest) (UniteResult, error) {
	var union cast.Union
	for _, message := range r.Schemas {
		schema, err := ipc.DecodeSchema(message)
		if err != nil {
			return UniteResult{}, err
		}
		if clash := union.Add(schema); clash != nil {
			return UniteResult{clash}, nil
		}
	}
	return UniteResult{}, c.job.Send(0, input.EmptyBatch(filter.AuditLast(union.Schema())).Record())
}

// An UnchangedRequest asks for an error if a file is no longer the version that was listed.
// Another engine that reads them would not notice.
type UnchangedRequest struct {
	Files []target.File `json:"files"`
}

func (c *call) unchanged(r UnchangedRequest) (Nothing, error) {
	return Nothing{}, c.opener.EachFile(c.job.run.Workers, r.Files, func(i int) error {
		now, err := c.opener.Store.Stat(c.context(), r.Files[i].Path)
		switch {
		case fault.Missing(err): // It was read whole before it went, or that engine has failed.
			return nil
		case err == nil && now.Version != r.Files[i].Version:
			return fault.InFile(r.Files[i].Path, store.ErrChanged)
		}
		return err
	})
}
