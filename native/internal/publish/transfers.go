package publish

import (
	"cmp"
	"slices"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// A transfer is where one file goes. A converted file has two possible names, of which former is
// the one that it does not get, unless another file does.
type transfer struct {
	source      target.File
	origin      origin
	key, former string
	converted   bool
	// doubles are the keys of the source's other outputs.
	doubles []string
	// isFirst is set if another file is to take the place of an earlier output.
	isFirst bool
	// isCopied is set if a file without a label has the source's bytes, under the name that another target gives it.
	isCopied bool
}

// plan decides where each file goes, and refuses before anything is written. It returns what stock.makeRoom does.
func (in *ingester) plan(files []target.File, dir string, normalize bool) (first []*transfer, err error) {
	mayBeConverted := func(file target.File) bool {
		match, _ := in.opener.Formats.ForFile(store.Base(file.Path))
		return match.Untyped
	}
	if in.stock, err = takeStock(in.opener, dir, slices.ContainsFunc(files, mayBeConverted)); err != nil {
		return nil, err
	}
	transfers, err := in.assignNames(files, dir, normalize)
	if err != nil {
		return nil, err
	}

	in.transfers = map[string]*transfer{}
	taken := map[string]*transfer{}
	for _, t := range transfers {
		if other := taken[t.key]; other != nil {
			return nil, sameOutput(other.source.Path, t.source.Path, t.key)
		}
		taken[t.key], in.transfers[t.source.Path] = t, t
	}
	in.stock.findDoubles(transfers, taken)
	if first, err = in.stock.makeRoom(in.opener, transfers); err != nil {
		return nil, err
	}
	return first, in.reviewCopies(transfers, taken)
}

// assignNames gives a converted file its stem and ".parquet", or its whole name and that if the stem is shared:
// with another of the files, or with one that an earlier run took from elsewhere.
func (in *ingester) assignNames(files []target.File, dir string, normalize bool) ([]*transfer, error) {
	stemOf := func(file target.File) (stem string, converted bool) {
		parent, name := store.Split(store.Join(dir, file.Rel))
		match, _ := in.opener.Formats.ForFile(name)
		return store.Join(parent, match.Stem), normalize && match.Untyped
	}
	sharing := map[string]int{}
	for _, file := range files {
		stem, _ := stemOf(file)
		sharing[stem]++
	}

	transfers := make([]*transfer, len(files))
	for i, file := range files {
		stem, converted := stemOf(file)
		t := &transfer{source: file, key: store.Join(dir, file.Rel), converted: converted}
		if converted && sharing[stem] > 1 {
			t.key, t.former = t.key+".parquet", stem+".parquet"
		} else if converted {
			t.key, t.former = stem+".parquet", t.key+".parquet"
		}
		if err := in.identify(t, len(files) == 1); err != nil {
			return nil, err
		}
		in.stock.keepPlace(t)
		transfers[i] = t
	}
	giveWay(transfers)

	guard := target.TableGuard{Lister: in.opener.Lister()}
	return transfers, in.opener.Run.EachRequest(len(files), func(i int) error {
		t := transfers[i]
		stem, _ := stemOf(t.source)
		if err := in.avoidOthers(t, files, sharing[stem] == 1); err != nil {
			return err
		}
		return cmp.Or(checkInside(in.opener, t.key, dir), guard.Check(store.Dir(t.key), dir))
	})
}

// identify sets a transfer's origin. Only a file that is named on its own can be a link.
func (in *ingester) identify(t *transfer, isAlone bool) error {
	t.origin = origin{Source: asStored(t.source.Path)}
	if !isAlone {
		return nil
	}
	linked, err := in.opener.Store.Resolve(in.opener.Run.Context, t.source.Path)
	if linked != t.source.Path {
		t.origin.Linked = asStored(linked)
	}
	return err
}

// avoidOthers keeps a transfer from replacing what another source was converted to, and a conversion from
// replacing a copy. With maySwap, a converted file takes its other name for that.
func (in *ingester) avoidOthers(t *transfer, all []target.File, maySwap bool) error {
	source := t.source
	if in.stock.has(t.key, t) {
		return nil
	}
	found, err := readStamp(in.opener, t.key)
	if err != nil || found == nil || found.isFrom(source.Path, sideIngested) {
		return err
	}
	if !t.converted {
		// A copy has its source's own stamp, if any. And a source that is here too is converted again, by another name.
		own, err := readStamp(in.opener, source.Path)
		isHere := slices.ContainsFunc(all, func(f target.File) bool { return found.isFrom(f.Path, sideIngested) })
		if err != nil || found.Side != sideIngested || own.isFrom(found.Source, sideIngested) || isHere {
			return err
		}
	}

	advice := "Use another directory, or rename the input"
	if found.Version == source.Version && store.Base(found.Source) == store.Base(source.Path) {
		// Under its other name, its rows would be there twice.
		advice = "That seems to be the same file under another path. If so, remove the output"
	} else if t.converted && maySwap {
		t.key, t.former = t.former, t.key
		in.opener.Run.Notes.Add("a converted file keeps its extension in its name where another source has its stem",
			t.key)
		return in.avoidOthers(t, all, false)
	}
	return fault.Refuse(syscall.EEXIST, t.key, "%s holds the rows of %s, so it is not replaced with those of %s. %s",
		t.key, cmp.Or(found.Source, "another file"), source.Path, advice)
}
