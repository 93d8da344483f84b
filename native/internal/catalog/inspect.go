package catalog

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/zeebo/blake3"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/target"
	"basalticred/native/internal/vfs"
)

// InspectStep names the work that a cluster does for a map. Its plan is the map's Options.
const InspectStep = "inspect"

// Findings are the entries for some files. A file that has vanished is not among them.
type Findings struct {
	Entries []*Entry `json:"entries"`
	// Unreadable holds the error for each file that has no entry, by relative path.
	Unreadable map[string]*fault.Error `json:"unreadable"`
	// Restless lists the files that kept changing.
	Restless []string `json:"restless"`
}

func (f *Findings) merge(other Findings) {
	f.Entries = append(f.Entries, other.Entries...)
	f.Restless = append(f.Restless, other.Restless...)
	for rel, err := range other.Unreadable {
		if f.Unreadable == nil {
			f.Unreadable = map[string]*fault.Error{}
		}
		f.Unreadable[rel] = err
	}
}

// A file that changes during this many inspections in a row is given up on.
const inspections = 5

// Inspect makes the entries for files, in parallel.
func Inspect(env *format.Env, options Options, files []target.File) (found Findings, err error) {
	opener, err := input.NewOpener(env.WithOptions(options.Read), nil)
	if err != nil {
		return found, err
	}
	var mu sync.Mutex
	env.BytesTotal.Add(target.Size(files))
	err = env.Each(len(files), func(i int) error {
		one, err := inspectSteadily(opener, options, files[i])
		mu.Lock()
		defer mu.Unlock()
		found.merge(one)
		return err
	})
	return found, err
}

func inspectSteadily(opener *input.Opener, options Options, file target.File) (Findings, error) {
	if !utf8.ValidString(file.Rel) {
		err := fault.InFile(file.Path, fault.New(fault.IO, "its name is not UTF-8, so a map cannot hold it. Rename it"))
		return Findings{Unreadable: map[string]*fault.Error{file.Rel: fault.From(err)}}, nil
	}
	for range inspections {
		entry := &Entry{Rel: file.Rel, Size: file.Size, MtimeMs: file.MtimeMs()}
		err := opener.With(file.Path, func(t *input.Table) error { return entry.fill(opener.Env, options, t) })
		now, _, statErr := opener.FS.Stat(file.Path)
		switch {
		case fault.Is(err, fault.Cancelled) || vfs.Missing(statErr):
			return Findings{}, opener.Err()
		case statErr == nil && now != file.Stat:
			file.Stat = now
		case err != nil:
			return Findings{Unreadable: map[string]*fault.Error{file.Rel: fault.From(err)}}, nil
		default:
			return Findings{Entries: []*Entry{entry}}, nil
		}
	}
	return Findings{Restless: []string{file.Rel}}, nil
}

func (e *Entry) fill(env *format.Env, options Options, t *input.Table) error {
	// The types go into the map, so all of them are settled, and not only those with statistics.
	if err := t.Settle(nil, 0); err != nil {
		return err
	}
	s := &survey{Table: t, stride: options.Stride, locators: []format.Locator{}, summaries: map[int]*summary{}}
	if err := s.run(env, options.StatsColumns); err != nil {
		return err
	}
	columns := map[string]columnStats{}
	for _, col := range slices.Sorted(maps.Keys(s.summaries)) {
		columns[t.Schema().Field(col).Name] = s.summaries[col].stored(t.Schema().Field(col).Type)
	}
	stats, _ := json.Marshal(struct {
		Rows    int64                  `json:"total_rows"`
		Columns map[string]columnStats `json:"columns"`
	}{s.rows, columns})
	locators, _ := json.Marshal(s.finishLocators())
	notes, _ := json.Marshal(readerNotes{ReadSettings(env, e.Rel), input.SchemaID(t.Schema()), t.Remember(), s.marks})
	e.Rows = s.rows
	e.Stats = string(stats)
	e.Locators = string(locators)
	e.Reader = string(notes)
	var err error
	if options.Fingerprint == byBLAKE3 {
		e.Hash, err = hashFile(env, t.Path)
	}
	return err
}

func hashFile(env *format.Env, path string) (string, error) {
	file, err := env.FS.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hasher, block := blake3.New(), mem.Get[byte](256<<10) // Small enough to be hashed from the cache.
	defer mem.Put(block)
	for offset := int64(0); offset < file.Size; offset += int64(len(block)) {
		n, err := file.ReadAt(block[:min(int64(len(block)), file.Size-offset)], offset)
		if err = cmp.Or(err, env.Err()); err != nil {
			return "", fault.InFile(path, err)
		}
		_, _ = hasher.Write(block[:n]) // A hash accepts any write.
	}
	return hex.EncodeToString(hasher.Sum(nil)), nil
}

func inspectAll(
	env *format.Env,
	cluster target.Cluster,
	options Options,
	files []target.File,
) (found Findings, err error) {
	err = target.Step[Findings]{
		Name: InspectStep, Plan: options, Merge: found.merge,
		Do: func(files []target.File) (Findings, error) { return Inspect(env, options, files) },
	}.Run(cluster, files)
	if len(found.Restless) > 0 {
		env.Notes.Add("files that keep changing are left for the next time", found.Restless...)
	}
	return found, err
}
