package catalog

import (
	"sort"
	"strings"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// A Location is where a row of the whole lake lies.
type Location struct {
	Rel         string `json:"rel_path"`
	FileOffset  int64  `json:"file_offset"`
	RowGroup    *int   `json:"row_group"`
	RowInGroup  *int64 `json:"row_in_group"`
	PageIndexed bool   `json:"page_indexed"`
}

// Locate finds a row from the map alone. It returns nil past the end.
func Locate(opener *input.Opener, dir string, row int64) (found *Location, err error) {
	m, err := requireMap(opener, dir)
	if err != nil {
		return nil, err
	}
	defer m.Close()
	err = m.entries(func(e *Entry) error {
		if e.corrupt {
			return fault.New(fault.Unreadable, "its entry for %q is damaged. %s", e.Rel, healAdvice)
		}
		if row-e.firstRow >= e.Rows {
			return nil
		}
		found = &Location{Rel: strings.Clone(e.Rel), FileOffset: row - e.firstRow}
		if l := e.locate(found.FileOffset); l != nil {
			found.RowGroup = &l.Ordinal
			found.RowInGroup = new(found.FileOffset - l.FirstRow)
			found.PageIndexed = l.PageIndexed
		}
		return task.ErrEnough
	})
	return found, err
}

const healAdvice = "br.lake.doctor(auto_heal=True) mends it"

// requireMap is openMap for a call that cannot do without one.
func requireMap(opener *input.Opener, dir string) (*storedMap, error) {
	m, err := openMap(opener, dir)
	if fault.Missing(err) {
		return nil, fault.Refuse(syscall.ENOENT, dir, "%s has no map. Make one with br.lake.create_map", dir)
	}
	return m, err
}

// Load sends a map's batches as they are stored, and at least one.
func Load(opener *input.Opener, dir string, out input.Output) error {
	m, err := requireMap(opener, dir)
	if err == nil {
		defer m.Close()
		err = m.send(out)
	}
	if fault.Is(err, fault.Unreadable) {
		return fault.New(fault.Unreadable, "%s. %s", err, healAdvice)
	}
	return err
}

// nearest returns the entries of the nearest map above a snapshot for those of its files that are
// unchanged, by their index. A map is only a shortcut here, so one that cannot be used gives none.
func nearest(opener *input.Opener, snapshot *target.Snapshot) (found map[int]*Entry, err error) {
	// A map knows no deleted rows, and has one root and order.
	if snapshot.Table != nil || snapshot.Members != nil || snapshot.Root == "" {
		return nil, nil
	}
	m, err := openMap(opener, snapshot.Root)
	for root := snapshot.Root; fault.Missing(err) && root != store.Dir(root); m, err = openMap(opener, root) {
		root = store.Dir(root)
	}
	if err == nil {
		defer m.Close()
		found, err = m.find(snapshot.Files)
	}
	if err != nil && !fault.IsSystemic(err) {
		return nil, nil
	}
	return found, err
}

// find looks up files below the map's root. Both are sorted, so each page is searched for the next few.
func (m *storedMap) find(files []target.File) (map[int]*Entry, error) {
	found, next := map[int]*Entry{}, 0
	return found, m.pages(func(p *page) error {
		for ; next < len(files) && p.chunk.Len > 0; next++ {
			rel := strings.TrimPrefix(files[next].Path[len(m.root):], "/")
			row, exists := sort.Find(p.chunk.Len, func(row int) int {
				return strings.Compare(rel, p.text(colRel, row))
			})
			if row == p.chunk.Len {
				return nil
			}
			if exists {
				if e := p.entry(row); e.matches(files[next].Version) {
					found[next] = e.clone()
				}
			}
		}
		return task.ErrEnough
	})
}

// Hashes returns the BLAKE3 hashes that the nearest map has for a snapshot's unchanged files, by their path.
func Hashes(opener *input.Opener, snapshot *target.Snapshot) (map[string]string, error) {
	entries, err := nearest(opener, snapshot)
	hashes := map[string]string{}
	for i, e := range entries {
		hashes[snapshot.Files[i].Path] = e.Hash
	}
	return hashes, err
}
