package catalog

import (
	"encoding/hex"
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
)

// InspectOperation names the work that a cluster does for a map. A worker needs the map's Options for it.
const InspectOperation = "inspect_files"

// Findings are the entries for some files. A file that has vanished is not among them.
type Findings struct {
	Entries []*Entry `json:"entries"`
	// Unreadable holds the error for each file that has no entry, by relative path.
	Unreadable map[string]*fault.Error `json:"unreadable"`
	// Unstable lists the files that kept changing.
	Unstable []string `json:"unstable"`
}

func (f *Findings) merge(other Findings) {
	f.Entries = append(f.Entries, other.Entries...)
	f.Unstable = append(f.Unstable, other.Unstable...)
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
func Inspect(opener *input.Opener, options Options, files []target.File) (found Findings, err error) {
	if opener, err = opener.WithOptions(options.Read); err != nil {
		return found, err
	}
	var mu sync.Mutex
	opener.Run.BytesTotal.Add(target.Size(files))
	err = opener.EachFile(opener.Run.Workers, files, func(i int) error {
		one, err := inspectUntilStable(opener, options, files[i])
		mu.Lock()
		defer mu.Unlock()
		found.merge(one)
		return err
	})
	return found, err
}

// inspectUntilStable inspects a file again if it has changed meanwhile. It fails only for what is not the file's fault.
func inspectUntilStable(opener *input.Opener, options Options, file target.File) (Findings, error) {
	unreadable := func(err error) Findings {
		return Findings{Unreadable: map[string]*fault.Error{file.Rel: fault.From(fault.InFile(file.Path, err))}}
	}
	if !utf8.ValidString(file.Rel) {
		return unreadable(fault.New(fault.Unreadable, "its name is not UTF-8, so a map cannot hold it. Rename it")), nil
	}

	for range inspections {
		v := file.Version
		entry := &Entry{Rel: file.Rel, Size: v.Size, MtimeMs: v.MtimeMs(), ETag: v.ETag}
		err := opener.With(file, func(t *input.Table) error { return entry.fill(opener, options, t) })
		now, statErr := opener.Store.Stat(opener.Run.Context, file.Path)
		switch {
		case fault.Missing(statErr):
			return Findings{}, nil
		case statErr != nil && !fault.Skippable(statErr, file.Path):
			return Findings{}, statErr
		case statErr == nil && now.Version != file.Version:
			file.Version = now.Version
		case fault.IsSystemic(err):
			return Findings{}, err
		case err != nil:
			return unreadable(err), nil
		default:
			return Findings{Entries: []*Entry{entry}}, nil
		}
	}
	return Findings{Unstable: []string{file.Rel}}, nil
}

func (e *Entry) fill(opener *input.Opener, options Options, t *input.Table) (err error) {
	// The types go into the map, so all of them are inferred, and not only those with statistics.
	if err := t.Infer(nil, 0); err != nil {
		return err
	}
	found := &inspection{table: t, stride: options.Stride, locators: []format.Locator{}}
	if err := found.gather(opener.Run, options.StatsColumns); err != nil {
		return err
	}

	e.Rows = found.rows
	e.Stats = toJSON(found.fileStats())
	e.Locators = toJSON(found.finishLocators())
	e.Reader = toJSON(readerNotes{ReadSettings(opener, e.Rel), input.SchemaID(t.Schema()), t.Inferred(), found.marks})
	if options.Fingerprint == byBLAKE3 {
		e.Hash, err = hashFile(opener, t.Path)
	}
	return err
}

func hashFile(opener *input.Opener, path string) (string, error) {
	file, err := opener.OpenRaw(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hasher, block := blake3.New(), mem.Get[byte](256<<10) // Small enough to be hashed from the cache.
	defer mem.Put(block)
	for offset := int64(0); offset < file.Size; offset += int64(len(block)) {
		n, err := file.ReadAt(block[:min(int64(len(block)), file.Size-offset)], offset)
		if err != nil {
			return "", fault.InFile(path, err)
		}
		_, _ = hasher.Write(block[:n]) // A hash accepts any write.
	}
	return hex.EncodeToString(hasher.Sum(nil)), nil
}

func inspectAll(
	opener *input.Opener, cluster target.Cluster, options Options, lake *target.Snapshot, files []target.File,
) (found Findings, err error) {
	err = target.Step[Options, Findings]{
		Operation: InspectOperation,
		Work:      options,
		Do:        func(files []target.File) (Findings, error) { return Inspect(opener, options, files) },
		Merge:     found.merge,
	}.Run(cluster, files)
	if len(found.Unstable) > 0 {
		opener.Run.Notes.Add("files that keep changing are left for the next time", found.Unstable...)
	}
	if err != nil || len(found.Entries) == len(files) {
		return found, err
	}

	left := map[string]bool{}
	for _, file := range files {
		left[file.Rel] = true
	}
	for _, entry := range found.Entries {
		delete(left, entry.Rel)
	}
	return found, opener.ConfirmStore(lake.Files, slices.Collect(maps.Keys(left))...)
}
