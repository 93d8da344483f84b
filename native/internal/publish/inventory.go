package publish

import (
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// An inventory holds the stamps of what earlier runs have written to a mirror's outputs.
type inventory struct {
	byKey map[string]*stamp // an empty one for a stranger's file
	// names holds each source's places, relative to the outputs and in order, by its identity.
	names map[string][]string
}

func takeInventory(opener *input.Opener, outputs []Output) (*inventory, error) {
	inv := &inventory{byKey: map[string]*stamp{}, names: map[string][]string{}}
	lister := target.Lister{Run: opener.Run, Store: opener.Store} // The call's own formats are for its input.
	listed := make([][]target.File, len(outputs))
	err := opener.Run.EachRequest(len(outputs), func(i int) error {
		snapshot, err := lister.List(outputs[i].Dir, target.Options{Inventory: true, Quiet: true})
		if err == nil {
			listed[i] = snapshot.Files
		} else if fault.Missing(err) { // A store may have no empty directories.
			return nil
		}
		return err
	})
	for i := 0; i < len(outputs) && err == nil; i++ {
		err = inv.add(opener, outputs[i], listed[i])
	}
	if err != nil {
		return nil, err
	}
	for identity, names := range inv.names {
		inv.names[identity] = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	return inv, nil
}

func (inv *inventory) add(opener *input.Opener, output Output, files []target.File) error {
	stamps := make([]*stamp, len(files))
	err := eachReadable(opener, files, func(i int) (err error) {
		if match, _ := (registry.Formats{}).ByName(files[i].Rel); match.Parquet {
			stamps[i], err = readStamp(opener, files[i].Path)
		}
		return err
	})
	for i, s := range stamps {
		if s == nil {
			continue
		}
		inv.byKey[files[i].Path] = s
		if s.Side == output.Side {
			inv.names[s.identity()] = append(inv.names[s.identity()], files[i].Rel)
		}
	}
	return err
}

// eachReadable reads something of each file that an output has, and passes over those that cannot be read.
// Such a file matters only if it is in a source's place, and there it is read again.
func eachReadable(opener *input.Opener, files []target.File, read func(i int) error) error {
	unread := make([]string, len(files))
	err := opener.Run.EachRequest(len(files), func(i int) error {
		err := read(i)
		if fault.Skippable(err, files[i].Path) {
			unread[i], err = files[i].Rel, nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return opener.ConfirmStore(files, slices.DeleteFunc(unread, isEmpty)...)
}

func isEmpty(text string) bool { return text == "" }

// stampAt is readStamp. A listing passes over some names, so what it lacks is still looked for.
func (inv *inventory) stampAt(opener *input.Opener, key string) (*stamp, error) {
	if s := inv.byKey[key]; s != nil {
		return s, nil
	}
	return readStamp(opener, key)
}
