package publish

import (
	"cmp"
	"path/filepath"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/format"
	"basalticred/native/internal/target"
	"basalticred/native/internal/vfs"
)

// checkInputs finds, before anything is written, the rules and types that do not suit some file.
func (w *lakeWriter) checkInputs(f *filter.Filter, files []target.File) error {
	return w.Each(len(files), func(i int) error {
		err := f.Check(files[i], func(pass *filter.Pass) error {
			_, err := w.Plan.planFiles(pass)
			return err
		})
		if f.Skips(files[i], err) {
			return nil
		}
		return err
	})
}

// checkOutputs refuses to replace what is not ours, and finds the inputs whose outputs are up to date.
func (w *lakeWriter) checkOutputs() error {
	files, sources := w.input.Files, map[string]string{}
	for _, file := range files {
		path := w.Plan.outputPath(w.Env, 0, file)
		if other, taken := sources[path]; taken {
			return sameOutput(other, file.Path, path)
		}
		sources[path] = file.Path
	}
	w.upToDate = make([]*stamp, len(files))
	return w.Each(len(files), func(i int) error {
		stamps := make([]*stamp, len(w.Plan.Dirs))
		for side, name := range w.Plan.Sides {
			path := w.Plan.outputPath(w.Env, side, files[i])
			err := checkInside(path, w.Plan.Dirs[side])
			if err == nil {
				stamps[side], err = readStamp(w.Env, path)
			}
			if err == nil && stamps[side] != nil && !stamps[side].isFrom(files[i].Path, name) && !w.Overwrite {
				err = notOurs(path, files[i].Path, stamps[side])
			}
			if err != nil {
				return err
			}
		}
		if w.Incremental {
			w.upToDate[i] = w.agreement(files[i], stamps)
		}
		return nil
	})
}

func sameOutput(a, b, output string) error {
	return fault.Errno(syscall.EEXIST, output, "%s and %s would both be written to %s. Rename one of them", a, b,
		output)
}

// checkInside refuses an output that a link in its directory would put elsewhere, such as over an input.
func checkInside(path, dir string) error {
	if parent := filepath.Dir(path); parent != dir && vfs.Resolve(parent) != parent {
		return fault.New(fault.Value,
			"%s leads through a symbolic link to %s. An output directory must hold no links", parent,
			vfs.Resolve(parent))
	}
	return nil
}

func notOurs(path, source string, found *stamp) error {
	origin := "is damaged or was not written by basaltic-red"
	if found.Source != "" {
		origin = "holds the " + found.Side + " rows of " + found.Source
	}
	return fault.Errno(syscall.EEXIST, path,
		"%s %s, so it is not replaced with rows of %s. Use another directory, or pass overwrite=True", path, origin,
		source)
}

// agreement returns the outputs' stamp if they are all there, and from the file and settings as they are now.
func (w *lakeWriter) agreement(file target.File, stamps []*stamp) *stamp {
	found := cmp.Or(stamps...)
	if found == nil {
		return nil
	}
	want := w.Plan.stampFor(w.Env, file)
	want.Hash = cmp.Or(want.Hash, found.Hash)
	want.CleanRows = found.CleanRows
	want.TrashRows = found.TrashRows
	want.Schema = found.Schema
	for side, s := range stamps {
		want.Side = w.Plan.Sides[side]
		hasRows := []int64{want.CleanRows, want.TrashRows}[side] > 0
		if hasRows != (s != nil) || hasRows && s.String() != want.String() {
			return nil
		}
	}
	return found
}

// checkUnchanged is the last step before outputs get their names.
func checkUnchanged(env *format.Env, source *vfs.File) error {
	if source.Changed() {
		return fault.InFile(source.Path, fault.New(fault.IO,
			"it changed while it was being read, so nothing is written for it. Run again once it is complete"))
	}
	return env.Err()
}
