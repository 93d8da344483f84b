package catalog

import (
	"maps"
	"slices"

	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// Create builds the map afresh. A file that cannot be read leaves the old one.
func Create(opener *input.Opener, cluster target.Cluster, dir string, options Options) error {
	lock, err := lockLake(opener, dir)
	if err != nil {
		return err
	}
	defer lock.Release(false)
	lake, err := opener.List(dir, target.Options{Inventory: true})
	if err != nil {
		return err
	}

	found, err := inspectAll(opener, cluster, options, lake, lake.Files)
	if err != nil {
		return err
	}
	if len(found.Unreadable) > 0 {
		return found.Unreadable[slices.Min(slices.Collect(maps.Keys(found.Unreadable)))]
	}
	return writeMap(opener, lake.Root, options, found.Entries)
}

// lockLake waits until no other call is writing the map of a lake, which has to exist.
func lockLake(opener *input.Opener, dir string) (store.Lock, error) {
	info, err := opener.Store.Stat(opener.Run.Context, dir)
	if err != nil {
		return nil, err
	}
	if info.Kind != store.Directory {
		return nil, target.NotALake(dir)
	}
	return store.AwaitLock(opener.Run.Context, opener.Store, dir)
}
