package input

import (
	"maps"
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// So many other files are tried, before a bucket is taken to give out none.
const maxWitnesses = 16

// ConfirmStore is for a call that would go on without some of its files, given by their relative paths.
// An object store words the refusal of one key, or its absence, just as it does that of all. So the call may go
// on only if the bucket gives out another of the files now. If not, the failure is the store's.
func (o *Opener) ConfirmStore(files []target.File, left ...string) error {
	if len(left) == 0 {
		return nil
	}
	isLeft := map[string]bool{}
	for _, rel := range left {
		isLeft[rel] = true
	}
	read, unread := map[string][]string{}, map[string][]string{} // by bucket
	for _, file := range files {
		if !store.IsRemote(file.Path) || file.IsStream() {
			continue
		}
		if bucket := store.BucketOf(file.Path); isLeft[file.Rel] {
			unread[bucket] = append(unread[bucket], file.Path)
		} else {
			read[bucket] = append(read[bucket], file.Path)
		}
	}

	for _, bucket := range slices.Sorted(maps.Keys(unread)) {
		// One that was left out may be merely damaged.
		if err := o.openAny(append(spreadOver(read[bucket]), spreadOver(unread[bucket])...)); err != nil {
			return err
		}
	}
	return nil
}

// spreadOver picks from all over a listing, as neighbours are likely to share a policy.
func spreadOver(keys []string) (picked []string) {
	for i, n := 0, min(len(keys), maxWitnesses); i < n; i++ {
		picked = append(picked, keys[i*len(keys)/n])
	}
	return picked
}

// openAny fails as the store does, unless one of the files can be opened or all have been removed.
func (o *Opener) openAny(keys []string) error {
	var failure error
	for _, key := range keys {
		object, err := o.Store.Open(o.Run.Context, key, nil)
		if err == nil {
			object.Close()
			return nil
		}
		if !fault.Skippable(err, key) {
			return err
		}
		if failure == nil && !(fault.Missing(err) && o.isUnlisted(key)) {
			failure = err
		}
	}
	if failure == nil {
		return nil
	}

	whole := *fault.From(failure)
	whole.Systemic = true
	whole.Message += ". The store gives out no other file that it has listed either, so it is the store that fails"
	return &whole
}

// isUnlisted reports whether a listing agrees that there is no such file. A gateway may answer 404 for any.
func (o *Opener) isUnlisted(key string) bool {
	dir, name := store.Split(key)
	entries, err := o.Store.List(o.Run.Context, dir, func(string) bool { return false })
	isThere := func(entry store.Entry) bool { return entry.Name == name }
	return fault.Missing(err) || err == nil && !slices.ContainsFunc(entries, isThere)
}
