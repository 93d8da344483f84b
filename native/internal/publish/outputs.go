package publish

import (
	"cmp"
	"context"
	"slices"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
	"basalticred/native/internal/task"
)

// resolveOutputs follows the links in dirs, and refuses one that overlaps the input or another, or is a table.
func resolveOutputs(opener *input.Opener, given string, dirs ...string) ([]string, error) {
	resolved := make([]string, len(dirs))
	for i, dir := range dirs {
		if dir == "" {
			return nil, fault.New(fault.Value, "an output directory is empty text. Name one")
		}
		var err error
		if resolved[i], err = opener.Store.Resolve(opener.Run.Context, dir); err != nil {
			return nil, err
		}
	}
	var source string // It stays empty for a target that is no path. See refuseOverlap.
	if !opener.Lister().IsDescribed(given) {
		var err error
		if source, err = opener.Store.Resolve(opener.Run.Context, given); err != nil {
			return nil, err
		}
	}

	guard := target.TableGuard{Lister: opener.Lister()}
	for i, dir := range resolved {
		if err := guard.Check(dir, dir); err != nil {
			return nil, err
		}
		if store.Within(source, dir) {
			return nil, containsInput(dirs[i], given)
		}
		for j, other := range resolved {
			if i != j && store.Within(other, dir) {
				return nil, fault.New(fault.Value,
					"the output %s is or contains the other output, %s. Use two separate directories", dirs[i],
					dirs[j])
			}
		}
	}
	return resolved, nil
}

func containsInput(output, input string) error {
	return fault.New(fault.Value, "the output %s is or contains the input %s. Write to a separate directory", output,
		input)
}

// refuseOverlap is the part of resolveOutputs that takes a listing: that for lists and tables.
func refuseOverlap(snapshot *target.Snapshot, dirs []string) error {
	for _, leaf := range snapshot.Leaves() {
		for _, dir := range dirs {
			isInside := func(file target.File) bool { return store.Within(file.Path, dir) }
			switch {
			case store.Within(leaf.Root, dir), slices.ContainsFunc(leaf.Files, isInside):
				return containsInput(dir, leaf.Given)
			case leaf.Table != nil && leaf.Table.ID != "" && leaf.Root != "" && store.Within(dir, leaf.Root):
				return fault.New(fault.Value, "%s lies within the table %s, whose own library would delete files "+
					"that it does not know. Use another directory", dir, leaf.Root)
			}
		}
	}
	return nil
}

// checkInside refuses an output that a link in its directory would put elsewhere, such as over an input.
func checkInside(opener *input.Opener, key, dir string) error {
	parent := store.Dir(key)
	if parent == dir {
		return nil
	}
	resolved, err := opener.Store.Resolve(opener.Run.Context, parent)
	if err == nil && resolved != parent {
		return fault.New(fault.Value,
			"%s leads through a symbolic link to %s. An output directory must hold no links", parent, resolved)
	}
	return err
}

func sameOutput(a, b, output string) error {
	return fault.Refuse(syscall.EEXIST, output, "%s and %s would both be written to %s. Rename one of them", a, b,
		output)
}

// locks are those of the directories that one writer holds.
type locks []store.Lock

// holding runs write with the directories locked, and cleared of what killed writers left in them.
func holding(opener *input.Opener, dirs []string, write func(locks) error) (err error) {
	var held locks
	defer func() {
		// The first may have made a directory that the later ones lie in.
		for _, lock := range slices.Backward(held) {
			lock.Release(err != nil)
		}
	}()
	for _, dir := range dirs {
		lock, err := opener.Store.Lock(opener.Run.Context, dir)
		if err != nil {
			return err
		}
		held = append(held, lock)
	}
	if err := held.sweep(opener.Run.Context); err != nil {
		return err
	}
	return write(held)
}

// sweep clears the directories at once. One's failure does not keep the others from it.
func (held locks) sweep(ctx context.Context) error {
	failures := make([]error, len(held))
	err := task.Each(ctx, len(held), len(held), func(i int) error {
		failures[i] = held[i].Sweep(ctx, true)
		return nil
	})
	return cmp.Or(err, cmp.Or(failures...))
}
