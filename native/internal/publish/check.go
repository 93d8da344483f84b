package publish

import (
	"cmp"
	"slices"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// checkInputs finds, before anything is written, the rules and types that do not suit some file.
func (r *lakeRun) checkInputs(f *filter.Filter, files []target.File) error {
	return r.opener.EachFile(r.opener.Run.Workers, files, func(i int) error {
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
func (r *lakeRun) checkOutputs() (err error) {
	if r.inventory, err = takeInventory(r.opener, r.mirror.outputs()); err != nil {
		return err
	}
	if err := r.assignNames(); err != nil {
		return err
	}

	files := r.snapshot.Files
	r.before, r.upToDate = make([]*stamp, len(files)), make([]bool, len(files))
	err = r.opener.EachFile(r.opener.Run.Workers, files, func(i int) error {
		stamps := map[Side]*stamp{}
		for _, output := range r.mirror.outputs() {
			found, err := r.checkOutput(output, files[i])
			if err != nil {
				return err
			}
			if stamps[output.Side] = found; found != nil && found.Source != "" {
				r.before[i] = cmp.Or(r.before[i], found)
			}
		}
		r.warnOfSharedTrash(files[i], stamps[sideClean], stamps[sideTrash])
		hasDoubles := len(r.mirror.Doubles[files[i].Path]) > 0
		r.upToDate[i] = r.writer.Options.Incremental && !hasDoubles && r.agrees(files[i], r.before[i], stamps)
		return nil
	})
	if err != nil {
		return err
	}
	return r.checkTables()
}

// assignNames has each source keep the name that it has in the outputs. Another target gives it
// another relative path, under which its rows would be there twice.
func (r *lakeRun) assignNames() error {
	m, files := &r.mirror, r.snapshot.Files
	m.Links, m.Names, m.Doubles = map[string]string{}, map[string]string{}, map[string][]string{}
	if len(files) == 1 && files[0].Table == nil { // Only a file that is named on its own can be a link.
		linked, err := r.opener.Store.Resolve(r.opener.Run.Context, files[0].Path)
		if err != nil {
			return err
		}
		if linked != files[0].Path {
			m.Links[files[0].Path] = linked
		}
	}

	sources, byIdentity := map[string]string{}, map[string]string{}
	r.replaced = map[string]bool{}
	for _, file := range files {
		identity := m.identityOf(file)
		if other, taken := byIdentity[identity]; taken {
			return fault.New(fault.Value, "%q and %q differ only in bytes that are not UTF-8, so their outputs "+
				"could not say whose they are. Rename one of them", other, file.Path)
		}
		byIdentity[identity] = file.Path

		names := r.inventory.names[identity]
		if len(names) > 0 && !slices.Contains(names, m.nameOf(r.opener, file)) {
			m.Names[file.Path] = names[0]
		}
		name := m.nameOf(r.opener, file)
		if other, taken := sources[name]; taken {
			return sameOutput(other, file.Path, store.Join(m.Clean.Dir, name))
		}
		sources[name] = file.Path

		for _, output := range m.outputs() {
			r.replaced[store.Join(output.Dir, name)] = true
		}
	}
	for _, file := range files {
		r.findDoubles(file)
	}
	return nil
}

// findDoubles notes a source's further outputs, which go once it has been written. One that is in the place of any
// source is replaced, or refused, and must not be removed as well.
func (r *lakeRun) findDoubles(source target.File) {
	m, identity := &r.mirror, r.mirror.identityOf(source)
	for _, output := range m.outputs() {
		for _, name := range r.inventory.names[identity] {
			key := store.Join(output.Dir, name)
			s := r.inventory.byKey[key]
			if r.replaced[key] || s == nil || s.Side != output.Side || s.identity() != identity {
				continue
			}
			m.Doubles[source.Path] = append(m.Doubles[source.Path], key)
			r.opener.Run.Notes.Add("a source was in an output twice. These copies go once it is written again", key)
		}
	}
}

// checkOutput returns the stamp of what is in a source's place, or nil, if that may be replaced.
func (r *lakeRun) checkOutput(output Output, source target.File) (*stamp, error) {
	key := r.mirror.keyOf(r.opener, output, source)
	if err := checkInside(r.opener, key, output.Dir); err != nil {
		return nil, err
	}
	found, err := r.inventory.stampAt(r.opener, key)
	if err != nil || found == nil {
		return nil, err
	}
	if source.IsStream() && found.IsStream {
		return r.checkStream(source, key, found)
	}
	identity := r.mirror.identityOf(source)
	if found.isFrom(source.Path, output.Side) || found.Side == output.Side && found.identity() == identity {
		return found, nil
	}

	origin := "is damaged or was not written by basaltic-red"
	if found.Source != "" {
		origin = "holds the " + string(found.Side) + " rows of " + found.Source
	}
	advice := "Use another directory, or rename the input"
	switch isHalf, err := r.isOtherHalf(source, found); {
	case err != nil:
		return nil, err
	case isHalf:
		advice = "Those are only a part of a source, and never replace the rest. " + advice
	case r.writer.Options.Overwrite:
		return found, nil
	case found.Side == output.Side && found.Version == source.Version:
		advice = "That seems to be the same file under another path. If so, pass " +
			fault.Either("overwrite=True", "--overwrite")
	}
	return nil, fault.Refuse(syscall.EEXIST, key,
		"%s %s, so it is not replaced with rows of %s. %s", key, origin, source.Path, advice)
}

// isOtherHalf reports whether a source is trash that would replace clean rows, or the clean half of the
// trash that it would replace. Trash that was mended elsewhere no longer says whose it is, so any counts.
func (r *lakeRun) isOtherHalf(source target.File, found *stamp) (isHalf bool, err error) {
	switch found.Side {
	case sideTrash:
		if source.IsStream() {
			break
		}
		var own *stamp
		own, err = readStamp(r.opener, source.Path)
		isHalf = own != nil && own.Side != sideTrash && own.Source == found.Source
	case sideClean, sideGold:
		err = r.writer.Opener.With(source, func(t *input.Table) error {
			isHalf = input.IsTrash(t.Schema())
			return nil
		})
	}
	if !fault.IsSystemic(err) { // Reading the source will tell of it.
		err = nil
	}
	return isHalf, err
}

// checkTables refuses a table that lies within an output, in the way of a file.
func (r *lakeRun) checkTables() error {
	guard := target.TableGuard{Lister: r.opener.Lister()}
	files := r.snapshot.Files
	return r.opener.Run.EachRequest(len(files), func(i int) error {
		for _, output := range r.mirror.outputs() {
			if dir := store.Dir(r.mirror.keyOf(r.opener, output, files[i])); !r.upToDate[i] && dir != output.Dir {
				if err := guard.Check(dir, output.Dir); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// agrees reports whether a source's outputs are all there, and from the source and settings as they are now.
func (r *lakeRun) agrees(source target.File, found *stamp, stamps map[Side]*stamp) bool {
	if found == nil || source.IsStream() {
		return false
	}
	want := r.mirror.stampFor(r.opener, source)
	want.Hash = cmp.Or(want.Hash, found.Hash)
	want.Verdicts = found.Verdicts // Only the key pass can tell.
	want.CleanRows, want.TrashRows, want.Schema = found.CleanRows, found.TrashRows, found.Schema

	for side, s := range stamps {
		want.Side = side
		if hasRows := want.rows(side) > 0; hasRows != (s != nil) || hasRows && s.String() != want.String() {
			return false
		}
	}
	return true
}
