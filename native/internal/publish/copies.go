package publish

import (
	"bytes"
	"fmt"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// Parts do not say where they are from, and nor do the copies of 0.1 or those on a file system without labels.
// What a rerun has to know of them, it finds out from their names and bytes.

// reviewCopies compares the sources with what the directory holds already, where no stamp tells of their rows.
func (in *ingester) reviewCopies(transfers []*transfer, taken map[string]*transfer) error {
	counter, err := in.opener.Aside(in.opener.Options())
	if err != nil {
		return err
	}

	// What says whose it is, or is in the place of one of today's files, is no stray copy of another.
	strays := map[string]target.File{}
	for key, file := range in.stock.files {
		if _, says := in.stock.origins[key]; !says && taken[key] == nil {
			strays[file.Rel] = file
		}
	}

	var sources, replaced []target.File
	for _, t := range transfers {
		placed, exists := in.stock.files[t.key]
		earlier := in.stock.of[t.origin.identity()]
		_, says := in.stock.origins[t.key]
		switch {
		case t.source.Version.Size == 0, t.converted && len(t.doubles) == 0:
		case len(earlier) > 0:
			sources, replaced = append(sources, t.source), append(replaced, earlier[0])
		case exists && (!says || in.stock.has(t.key, t)):
			sources, replaced = append(sources, t.source), append(replaced, placed)
		case !exists:
			if t.isCopied, err = in.findCopy(t.source, strays); err != nil {
				return err
			}
		}
	}
	return in.opener.EachFile(in.opener.Run.Workers, sources, func(i int) error {
		return in.compareRows(counter, replaced[i], sources[i])
	})
}

// findCopy reports whether another target has had a source copied, and takes that copy out of strays. Any
// target names a source by an end of its path. A file of such a name is its copy if it has the same bytes and is
// not older. With other bytes it may as well be another source's, so it is only named in a warning.
func (in *ingester) findCopy(source target.File, strays map[string]target.File) (bool, error) {
	var doubtful []string
	for name, more := source.Path, true; more; _, name, more = strings.Cut(name, "/") {
		stray, exists := strays[name]
		if !exists {
			continue
		}
		same, err := sameBytes(in.opener, source, stray)
		if err != nil {
			return false, err
		}
		pair := fmt.Sprintf("%s (for %s)", stray.Path, source.Path)
		// Some file systems keep only whole seconds, and the versions of an object store have no time.
		haveTimes := stray.Version.ETag == "" && source.Version.ETag == ""
		if same && haveTimes && stray.Version.MtimeNs/1e9 >= source.Version.MtimeNs/1e9 {
			in.opener.Run.Notes.Add("inputs that another target has copied already are not copied again, as their "+
				"rows would be there twice. Remove these copies to give them today's names", pair)
			delete(strays, name)
			return true, nil
		}
		doubtful = append(doubtful, pair)
	}
	if len(doubtful) > 0 {
		in.opener.Run.Notes.Add("files have the names that another target would give to new inputs. If they are "+
			"earlier copies of those, their rows are now there twice. They are", doubtful...)
	}
	return false, nil
}

// compareRows warns if a source has fewer rows than the copy that it is to replace.
func (in *ingester) compareRows(counter *input.Opener, copied, source target.File) error {
	if same, err := sameBytes(in.opener, copied, source); same || err != nil {
		return err
	}
	before, err := countRows(counter, copied)
	if err != nil || before <= 0 {
		return err
	}
	now, err := countRows(counter, source)
	if err == nil && now < 0 {
		in.opener.Run.Notes.Add("copies that could be read were replaced by inputs that cannot",
			fmt.Sprintf("%s (%d rows before)", source.Path, before))
	} else if err == nil {
		warnIfFewer(in.opener.Run, source.Path, before, now)
	}
	return err
}

// countRows returns -1 for a file that cannot be read, which is no reason not to copy or replace it.
func countRows(opener *input.Opener, file target.File) (rows int64, err error) {
	err = opener.With(file, func(t *input.Table) error {
		return t.Speculate(func() []int { return nil }, func() (err error) {
			rows, err = t.Count()
			return err
		})
	})
	if err != nil && !fault.IsSystemic(err) {
		return -1, nil
	}
	return rows, err
}

// sameBytes takes a file that has gone or changed for a different one.
func sameBytes(opener *input.Opener, a, b target.File) (same bool, err error) {
	if a.Version.Size != b.Version.Size {
		return false, nil
	}
	err = fault.Guard(func() error {
		var files [2]format.File
		for i, listed := range []target.File{a, b} {
			if files[i], err = opener.OpenRaw(listed.Path); err != nil {
				return err
			}
			defer files[i].Close()
		}
		same = files[0].Size == files[1].Size && startsAlike(files[0].File, files[1].File)
		return nil
	})
	if !fault.IsSystemic(err) {
		err = nil
	}
	return same, err
}

// startsAlike reports whether b starts with all the bytes of a.
func startsAlike(a, b *store.File) bool {
	step := min(a.Size, 1<<20)
	ours, theirs := make([]byte, step), make([]byte, step)
	for offset := int64(0); offset < a.Size; offset += step {
		n := min(step, a.Size-offset)
		if !bytes.Equal(a.MustRead(ours[:n], offset), b.MustRead(theirs[:n], offset)) {
			return false
		}
	}
	return true
}
