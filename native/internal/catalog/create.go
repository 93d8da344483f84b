package catalog

import (
	"maps"
	"slices"

	"basalticred/native/internal/format"
	"basalticred/native/internal/target"
)

// Create builds the map afresh. A file that cannot be read leaves the old one.
func Create(env *format.Env, cluster target.Cluster, dir string, options Options) error {
	held, err := env.FS.AwaitLock(env, dir)
	if err != nil {
		return err
	}
	defer held.Unlock()
	lake, err := target.List(env, dir, target.Options{Inventory: true})
	if err != nil {
		return err
	}
	found, err := inspectAll(env, cluster, options, lake.Files)
	if err != nil {
		return err
	}
	if len(found.Unreadable) > 0 {
		return found.Unreadable[slices.Min(slices.Collect(maps.Keys(found.Unreadable)))]
	}
	return writeMap(env, lake.Root, options, found.Entries)
}
