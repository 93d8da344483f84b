// Package publish writes lakes so that nothing is lost: a file appears whole or
// not at all, only our own files are replaced, and a run that was killed converges when repeated.
package publish

import (
	"cmp"
	"path/filepath"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/vfs"
)

// outputs are the directories that one writer holds.
type outputs struct {
	fs    *vfs.FS
	held  []*vfs.Dir
	fresh []string // the directories that were made for this run, innermost first
}

// resolveOutputs follows the links in dirs, and refuses one that overlaps the input or another.
func resolveOutputs(fs *vfs.FS, input string, dirs ...string) (resolved []string, err error) {
	for _, dir := range dirs {
		if dir == "" {
			return nil, fault.New(fault.Value, "an output directory is empty text. Name one")
		}
		if err := fs.Confine(dir); err != nil {
			return nil, err
		}
		resolved = append(resolved, vfs.Resolve(dir))
	}
	for i, dir := range resolved {
		if vfs.Within(vfs.Resolve(input), dir) {
			return nil, fault.New(fault.Value,
				"the output %s is or contains the input %s. Write to a separate directory", dirs[i], input)
		}
		for j, other := range resolved {
			if i != j && vfs.Within(other, dir) {
				return nil, fault.New(fault.Value,
					"the output %s is or contains the other output, %s. Use two separate directories", dirs[i],
					dirs[j])
			}
		}
	}
	return resolved, nil
}

// hold makes and locks the directories, and clears what killed writers left in them.
func hold(fs *vfs.FS, dirs []string) (*outputs, error) {
	o := &outputs{fs: fs}
	for _, path := range dirs {
		if err := o.add(path); err != nil {
			return nil, o.release(err)
		}
	}
	return o, nil
}

func (o *outputs) add(path string) error {
	var made []string
	for dir := path; ; dir = filepath.Dir(dir) {
		if _, _, err := o.fs.Stat(dir); !vfs.Missing(err) {
			break
		}
		made = append(made, dir)
	}
	if err := o.fs.MakeDir(path); err != nil {
		return err
	}
	dir, err := o.fs.OpenDir(path)
	if err != nil {
		return err
	}
	if locked, err := dir.TryLock(); !locked {
		dir.Close()
		return cmp.Or[error](err,
			fault.Errno(syscall.EWOULDBLOCK, path, "another writer is using %s. Try again when it has finished", path))
	}
	o.held, o.fresh = append(o.held, dir), append(made, o.fresh...)
	return dir.RemoveAllDrafts()
}

// release lets the directories go. After a failure it removes those that it made, if they are still
// empty. It returns err.
func (o *outputs) release(err error) error {
	for _, dir := range o.fresh {
		if err != nil {
			o.fs.RemoveIfEmpty(dir)
		}
	}
	for _, dir := range o.held {
		dir.Unlock()
	}
	return err
}

// sweep clears the drafts of a cluster's workers that were killed during the run.
func (o *outputs) sweep() (err error) {
	for _, dir := range o.held {
		err = cmp.Or(err, dir.RemoveAllDrafts())
	}
	return err
}
