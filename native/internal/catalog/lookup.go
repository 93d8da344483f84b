package catalog

import (
	"path/filepath"
	"sort"
	"strings"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
	"basalticred/native/internal/vfs"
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
func Locate(env *format.Env, dir string, row int64) (found *Location, err error) {
	m, err := openMap(env, dir)
	if vfs.Missing(err) {
		return nil, fault.Errno(syscall.ENOENT, dir, "%s has no map. Make one with br.lake.create_map", dir)
	}
	if err != nil {
		return nil, err
	}
	defer m.Close()
	err = m.entries(func(e *Entry) error {
		if e.corrupt {
			return fault.New(fault.IO, "its entry for %q is damaged. br.lake.doctor(auto_heal=True) mends it", e.Rel)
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

// nearest returns the entries of the nearest map above a target for those of its files that are
// unchanged, by their index. A map is only a shortcut here, so one that cannot be used gives none.
func nearest(env *format.Env, t *target.Target) map[int]*Entry {
	m, err := openMap(env, t.Root)
	for root := t.Root; vfs.Missing(err) && root != "/"; m, err = openMap(env, root) {
		root = filepath.Dir(root)
	}
	if err != nil {
		return nil
	}
	defer m.Close()
	found, next := map[int]*Entry{}, 0
	err = m.pages(func(p *page) error {
		for ; next < len(t.Files) && p.Len > 0; next++ {
			rel := strings.TrimPrefix(t.Files[next].Path[len(m.root):], "/")
			row, exists := sort.Find(p.Len, func(row int) int { return strings.Compare(rel, p.text(colRel, row)) })
			if row == p.Len {
				return nil
			}
			if exists {
				if e := p.entry(row); e.matches(t.Files[next].Stat) {
					found[next] = e.clone()
				}
			}
		}
		return task.ErrEnough
	})
	if err != nil {
		return nil
	}
	return found
}

// Hashes returns the BLAKE3 hashes that the nearest map has for a target's unchanged files, by their path.
func Hashes(env *format.Env, t *target.Target) map[string]string {
	hashes := map[string]string{}
	for i, e := range nearest(env, t) {
		hashes[t.Files[i].Path] = e.Hash
	}
	return hashes
}
