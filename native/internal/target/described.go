package target

import (
	"fmt"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// A Describer lists the targets that are more than a path. It is Python, which has the tables' own libraries.
type Describer interface {
	// Describes reports whether a name stands for such a target.
	Describes(name string) bool
	// Describe takes such a name, or the resolved directory of a Delta table. It gives one name one answer,
	// of which the caller gets a copy of its own.
	Describe(name string) (*Description, error)
}

// A Description is that of a list of targets, or else of one version of a table.
type Description struct {
	Members []string `json:"members,omitempty"`

	Table *Table `json:"table,omitempty"`
	// Location is the table's directory, or empty if it has none that a store knows.
	Location string `json:"location,omitempty"`
	// Files are in the order of their rows. They have no Rel, Version or Table yet, and their paths are not resolved.
	Files []File `json:"files,omitempty"`
	// Empty is set for a table without files. It is a stream all the same, as that has its columns.
	Empty bool `json:"empty,omitempty"`
}

// A Table says how its Parquet files make up its rows, or else that they come as a stream.
type Table struct {
	// ID is the same for all versions of a table, and empty if it has no versions.
	ID string `json:"id,omitempty"`
	// Stream, unless empty, is the name under which Python gives the rows. The rest is then not set.
	Stream string `json:"stream,omitempty"`

	// Schema is in IPC form, and Columns has an entry for each of its fields.
	Schema  []byte   `json:"schema,omitempty"`
	Columns []Column `json:"columns,omitempty"`
	// ArrowTypes is set if the table goes by the Arrow schema that a writer has left in each file.
	ArrowTypes bool `json:"arrow_types,omitempty"`
}

// A Column says where files store a column of a table, or a field within one. It is found by its ID
// if it has one and the file has such ids, and otherwise by one of its Names.
type Column struct {
	ID    *int     `json:"id,omitempty"`
	Names []string `json:"names,omitempty"`
	// Parts are a struct's fields, a list's element, or a map's key and value.
	Parts []Column `json:"parts,omitempty"`
}

// IsStream reports whether the file stands for rows that only the caller's process can read.
func (f File) IsStream() bool { return f.Table != nil && f.Table.Stream != "" }

// IsDescribed reports whether a target is no path, but the name of one that the Describer has.
func (l Lister) IsDescribed(given string) bool {
	return l.Describer != nil && l.Describer.Describes(given)
}

// listDescribed lists the target with that name, which the user knows as given.
func (l Lister) listDescribed(given, name string, options Options) (*Snapshot, error) {
	described, err := l.Describer.Describe(name)
	switch {
	case err != nil:
		return nil, err
	case described.Table == nil:
		return l.listMembers(given, described.Members, options)
	case !options.Tables:
		return nil, fault.New(fault.Value, "%s is a table, and this call takes only files and directories", given)
	}

	s := &Snapshot{Given: given, Table: described.Table, Name: name}
	if described.Location != "" {
		if s.Root, err = l.Store.Resolve(l.Run.Context, described.Location); err != nil {
			return nil, err
		}
	}
	if s.Table.Stream != "" {
		s.Files = []File{{Path: name, Rel: streamName, Table: s.Table}}
		if options.PartitionFilter != "" && !described.Empty {
			return nil, fault.New(fault.Value, "%s cannot pick among the rows of %s, which come as a stream",
				fault.Either("partition_filter", "--partition-filter"), given)
		}
		return s, nil
	}

	if err := l.place(s, described.Files); err != nil {
		return nil, err
	}
	if err := s.takePartitions(described.Files, options.PartitionFilter); err != nil {
		return nil, err
	}
	if s.Table.ID == "" && !options.Quiet {
		if err := l.warnIfInTable(given, s.Root); err != nil {
			return nil, err
		}
	}
	return s, l.findVersions(s.Files)
}

// streamName is the Rel of a stream.
const streamName = "stream"

// takePartitions gives a table's snapshot the files that a partition filter lets through.
func (s *Snapshot) takePartitions(files []File, filter string) error {
	wanted, err := parsePartitionFilter(filter)
	pruned := map[string]bool{}
	for _, file := range files {
		switch contradicts, complete := wanted.check(file.Partition); {
		case !complete: // It may well have rows of that partition, so it can be neither read nor left out.
			return fault.New(fault.Value,
				"the files of %s are not all partitioned by the keys of %q. Those of %s are: %s",
				s.Given, filter, file.Path, keyNames(file.Partition))
		case contradicts:
			pruned[partitionPath(file.Partition)] = true
		default:
			file.Table = s.Table
			s.Files = append(s.Files, file)
		}
	}
	s.Pruned = len(pruned)
	return err
}

func keyNames(keys []Key) string {
	var names []string
	for _, key := range keys {
		names = append(names, key.Name)
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ", ")
}

func partitionPath(keys []Key) (path string) {
	for _, key := range keys {
		if path += "/" + key.Name; key.Value != nil {
			path += fmt.Sprintf("=%q", *key.Value)
		}
	}
	return path
}

// place resolves the paths of a table's files, and gives them their relative ones. A file need not be under the root.
func (l Lister) place(s *Snapshot, files []File) (err error) {
	resolved := map[string]string{}
	s.live = map[string]bool{}
	for i := range files {
		file := &files[i]
		dir, name := store.Split(file.Path)
		if resolved[dir] == "" {
			if resolved[dir], err = l.Store.Resolve(l.Run.Context, dir); err != nil {
				return err
			}
		}
		file.Path = store.Join(resolved[dir], name)
		if s.live[file.Path] {
			return fault.New(fault.Value, "%s has the file %s twice", s.Given, file.Path)
		}
		s.live[file.Path], file.Rel = true, relative(file.Path, s.Root)
	}
	return nil
}

// relative returns a key from a root, or else from the top of its store.
func relative(key, root string) string {
	if root != "" && store.Within(key, root) {
		key = key[len(root):]
	} else if _, rest, isURL := strings.Cut(key, "://"); isURL {
		key = rest
	}
	return strings.TrimPrefix(key, "/")
}

// Asking for a version is all waiting, on an object store.
const statsAtOnce = 32

// findVersions leaves a file that is missing without one. Opening it will tell, or skip it.
func (l Lister) findVersions(files []File) error {
	return task.Each(l.Run.Context, statsAtOnce, len(files), func(i int) error {
		info, err := l.Store.Stat(l.Run.Context, files[i].Path)
		if files[i].Version = info.Version; fault.Skippable(err, files[i].Path) {
			return nil
		}
		return err
	})
}

// Supersedes reports whether a file was once part of a table of this snapshot, and no longer is.
// It takes the file's path, and the ID of the table that it was read as part of, if any.
func (s *Snapshot) Supersedes(path, id string) (superseded bool) {
	for _, leaf := range s.Leaves() {
		if leaf.live[path] {
			return false
		}
		if leaf.Table != nil && leaf.Table.ID != "" {
			superseded = superseded || leaf.Table.ID == id || leaf.Root != "" && store.Within(path, leaf.Root)
		}
	}
	return superseded
}
