package publish

import (
	"cmp"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/target"
)

// checkInputs finds, before anything is written, the rules and types that do not suit some file.
func (r *lakeRun) checkInputs(f *filter.Filter, files []target.File) error {
	return r.opener.Run.Each(len(files), func(i int) error {
		err := f.Check(files[i], func(pass *filter.Pass) error {
			_, err := r.mirror.sidesOf(r.opener, pass, nil)
			return err
		})
		if f.Skips(files[i], err) {
			return nil
		}
		return err
	})
}

// checkOutputs refuses to replace what is not ours, and finds the inputs whose outputs are up to date.
func (r *lakeRun) checkOutputs() error {
	files, sources := r.snapshot.Files, map[string]string{}
	for _, file := range files {
		key := r.mirror.Clean.keyOf(r.opener, file)
		if other, taken := sources[key]; taken {
			return sameOutput(other, file.Path, key)
		}
		sources[key] = file.Path
	}

	r.upToDate = make([]*stamp, len(files))
	return r.opener.Run.Each(len(files), func(i int) error {
		stamps := map[Side]*stamp{}
		for _, output := range r.mirror.outputs() {
			var err error
			if stamps[output.Side], err = r.checkOutput(output, files[i]); err != nil {
				return err
			}
		}
		if r.writer.Options.Incremental {
			r.upToDate[i] = r.agreement(files[i], stamps)
		}
		return nil
	})
}

// checkOutput returns the stamp of what is in a source's place, or nil, if that may be replaced.
func (r *lakeRun) checkOutput(output Output, source target.File) (*stamp, error) {
	key := output.keyOf(r.opener, source)
	if err := checkInside(r.opener, key, output.Dir); err != nil {
		return nil, err
	}
	found, err := readStamp(r.opener, key)
	if err != nil || found == nil || found.isFrom(source.Path, output.Side) || r.writer.Options.Overwrite {
		return found, err
	}

	origin := "is damaged or was not written by basaltic-red"
	if found.Source != "" {
		origin = "holds the " + string(found.Side) + " rows of " + found.Source
	}
	return nil, fault.Refuse(syscall.EEXIST, key,
		"%s %s, so it is not replaced with rows of %s. Use another directory, or pass %s",
		key, origin, source.Path, fault.Either("overwrite=True", "--overwrite"))
}

// agreement returns the outputs' stamp if they are all there, and from the source and settings as they are now.
func (r *lakeRun) agreement(source target.File, stamps map[Side]*stamp) *stamp {
	found := cmp.Or(stamps[r.mirror.Clean.Side], stamps[sideTrash])
	if found == nil {
		return nil
	}
	want := r.mirror.stampFor(r.opener, source)
	want.Hash = cmp.Or(want.Hash, found.Hash)
	want.CleanRows, want.TrashRows, want.Schema = found.CleanRows, found.TrashRows, found.Schema

	for side, s := range stamps {
		want.Side = side
		if hasRows := want.rows(side) > 0; hasRows != (s != nil) || hasRows && s.String() != want.String() {
			return nil
		}
	}
	return found
}
