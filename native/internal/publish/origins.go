package publish

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format/registry"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// An origin says which source a file of ingest's is from. A converted file has that in its stamp. A copy must have
// its source's bytes and no others, so it has it in the store's label.
type origin struct {
	// Source and Linked are as in a stamp.
	Source string `json:"source"`
	Linked string `json:"linked,omitempty"`
	isCopy bool
}

func (o origin) identity() string { return cmp.Or(o.Linked, o.Source) }

func (o origin) label() string {
	encoded, _ := json.Marshal(o) // Strings cannot fail.
	return string(encoded)
}

// is reports whether both are of one source. A link is still that when it has come to lead elsewhere.
func (o origin) is(other origin) bool {
	return o.Source == other.Source || o.identity() == other.identity()
}

// A stock is what ingest's directory holds before a run.
type stock struct {
	files   map[string]target.File   // by key
	origins map[string]origin        // by key, of the files that say
	of      map[string][]target.File // by their source's identity, in order
}

// takeStock reads the labels, and with withStamps also the footers of the files that have none.
func takeStock(opener *input.Opener, dir string, withStamps bool) (*stock, error) {
	s := &stock{map[string]target.File{}, map[string]origin{}, map[string][]target.File{}}
	listed, err := opener.List(dir, target.Options{Inventory: true, Landing: true, Quiet: true})
	if fault.Missing(err) { // A store may have no empty directories.
		return s, nil
	}
	if err != nil {
		return nil, err
	}

	origins := make([]origin, len(listed.Files))
	err = eachReadable(opener, listed.Files, func(i int) (err error) {
		origins[i], err = readOrigin(opener, listed.Files[i].Path, withStamps)
		return err
	})
	for i, file := range listed.Files {
		if s.files[file.Path] = file; origins[i].Source != "" {
			s.origins[file.Path] = origins[i]
			s.of[origins[i].identity()] = append(s.of[origins[i].identity()], file)
		}
	}
	return s, err
}

// readOrigin returns the zero value for a file that does not say.
func readOrigin(opener *input.Opener, key string, withStamp bool) (origin, error) {
	label, err := opener.Store.Label(opener.Run.Context, key)
	if o := (origin{isCopy: true}); err != nil || json.Unmarshal([]byte(label), &o) == nil {
		return o, err
	}
	if match, _ := (registry.Formats{}).ByName(store.Base(key)); !withStamp || !match.Parquet {
		return origin{}, nil
	}
	found, err := readStamp(opener, key)
	if found == nil || found.Side != sideIngested {
		return origin{}, err
	}
	return origin{Source: found.Source, Linked: found.Linked}, nil
}

// has reports whether the file at a key is from a transfer's source.
func (s *stock) has(key string, t *transfer) bool {
	found, says := s.origins[key]
	return says && found.is(t.origin)
}

// keepPlace has a source stay under the name that another target gave it, so that its rows are there once.
func (s *stock) keepPlace(t *transfer) {
	var keys []string
	for _, file := range s.of[t.origin.identity()] {
		if s.origins[file.Path].isCopy != t.converted {
			keys = append(keys, file.Path)
		}
	}
	if len(keys) > 0 && !slices.Contains(keys, t.key) && !slices.Contains(keys, t.former) {
		t.key, t.former = keys[0], t.key
	}
}

// giveWay has a copy that kept its place take today's name after all, if today's name of another is that place.
func giveWay(transfers []*transfer) {
	keeping := map[string]*transfer{}
	for _, t := range transfers {
		if !t.converted && t.former != "" {
			keeping[t.key] = t
		}
	}
	for _, t := range transfers {
		for holder := keeping[t.key]; holder != nil && holder != t; holder = keeping[t.key] {
			delete(keeping, t.key)
			holder.key, holder.former = holder.former, ""
			t = holder
		}
	}
}

// makeRoom returns, in the order to do them in, the transfers whose earlier outputs are in another's place. They
// go before all others, so that their rows are under their new names when the old ones are taken.
func (s *stock) makeRoom(opener *input.Opener, transfers []*transfer) (first []*transfer, err error) {
	bySource := map[string]*transfer{}
	for _, t := range transfers {
		bySource[t.origin.identity()] = t
	}

	var vacate func(t *transfer) error
	vacate = func(t *transfer) error {
		found, says := s.origins[t.key]
		holder := bySource[found.identity()]
		switch {
		case !says || found.is(t.origin):
			return nil
		case holder == nil:
			return reviewReplacing(opener, t, found)
		case holder.source.Version.Size == 0:
			return fault.Refuse(syscall.EEXIST, t.key, "%s holds the rows of %s, which is now empty, so it is not "+
				"replaced with those of %s. Deliver that file again", t.key, found.Source, t.source.Path)
		case holder.isFirst:
			return nil
		}
		holder.isFirst = true
		err := vacate(holder)
		first = append(first, holder)
		return err
	}
	for _, t := range transfers {
		if err := vacate(t); err != nil {
			return nil, err
		}
	}
	return first, nil
}

// reviewReplacing is for a copy that is to replace that of a source which is not in this run. From another
// directory, that is how a newer export arrives. Within one tree, the two have one name only by their targets.
func reviewReplacing(opener *input.Opener, t *transfer, found origin) error {
	ours := strings.TrimSuffix(t.origin.Source, "/"+asStored(t.source.Rel))
	theirs, hasName := strings.CutSuffix(found.Source, "/"+asStored(t.source.Rel))
	if hasName && !store.Within(ours, theirs) && !store.Within(theirs, ours) {
		opener.Run.Notes.Add("copies were replaced by files of the same name from another directory",
			fmt.Sprintf("%s (%s before, %s now)", t.key, found.Source, t.source.Path))
		return nil
	}
	return fault.Refuse(syscall.EEXIST, t.key, "%s holds the rows of %s, so it is not replaced with those of %s. "+
		"Give a target that has both, or use another directory", t.key, found.Source, t.source.Path)
}

// findDoubles notes each source's further outputs, which go once it has been written. One that is in the place of
// another source is replaced, and must not be removed as well.
func (s *stock) findDoubles(transfers []*transfer, taken map[string]*transfer) {
	for _, t := range transfers {
		if taken[t.former] != nil || !t.converted {
			t.former = ""
		}
		for _, file := range s.of[t.origin.identity()] {
			if taken[file.Path] == nil && file.Path != t.former {
				t.doubles = append(t.doubles, file.Path)
			}
		}
	}
}
