package target

import (
	"fmt"
	"slices"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// Leaves returns the snapshots of a list's members, and any other snapshot itself.
func (s *Snapshot) Leaves() []*Snapshot {
	if s.Members == nil {
		return []*Snapshot{s}
	}
	return s.Members
}

// Covers reports whether a key lies under the root of the target, or of one of a list's.
func (s *Snapshot) Covers(key string) bool {
	return slices.ContainsFunc(s.Leaves(), func(leaf *Snapshot) bool {
		return leaf.Root != "" && store.Within(key, leaf.Root)
	})
}

// listMembers lists several targets as one, in their order. Its root is the directory that they all lie in, if any.
func (l Lister) listMembers(given string, members []string, options Options) (*Snapshot, error) {
	s := &Snapshot{Given: given, Members: make([]*Snapshot, len(members))}
	err := l.Run.EachRequest(len(members), func(i int) (err error) {
		s.Members[i], err = l.list(members[i], options)
		return err
	})
	if err != nil {
		return nil, err
	}

	s.Root = commonRoot(s.Members)
	seen, streams := map[string]File{}, 0
	for _, member := range s.Members {
		prefix := relative(member.Root, s.Root)
		for _, skipped := range member.Skipped {
			if prefix != "" {
				skipped.Rel = prefix + "/" + skipped.Rel
			}
			s.Skipped = append(s.Skipped, skipped)
		}
		s.Pruned += member.Pruned

		if member.Files, err = l.withoutRepeats(member.Files, seen, options); err != nil {
			return nil, err
		}
		for _, file := range member.Files {
			if file.IsStream() {
				streams++
				file.Rel = fmt.Sprint(streamName, "-", streams)
			} else {
				file.Rel = relative(file.Path, s.Root)
			}
			s.Files = append(s.Files, file)
		}
	}
	s.sortSkipped()
	if options.Quiet {
		return s, nil
	}
	return s, l.warnOfLoneFiles(s)
}

// warnOfLoneFiles looks for tables around the members of a list that are files. The others have been seen to.
func (l Lister) warnOfLoneFiles(s *Snapshot) error {
	var dirs []string
	for _, member := range s.Members {
		if member.isFile {
			dirs = append(dirs, member.Root)
		}
	}
	dirs = slices.Compact(slices.Sorted(slices.Values(dirs)))
	return l.Run.EachRequest(len(dirs), func(i int) error { return l.warnIfInTable("the list", dirs[i]) })
}

// withoutRepeats drops the files that have been seen. A table's file has other rows in another version, or on its own.
func (l Lister) withoutRepeats(files []File, seen map[string]File, options Options) (kept []File, err error) {
	for _, file := range files {
		switch first, isRepeat := seen[file.Path]; {
		case !isRepeat:
			seen[file.Path], kept = file, append(kept, file)
		case first.Table != nil || file.Table != nil:
			return nil, fault.New(fault.Value,
				"two targets of the list have %s, and one of them is a table. Read them one by one", file.Path)
		case !options.Quiet:
			l.Run.Notes.Add("files that are in the list more than once are read once", file.Path)
		}
	}
	return kept, nil
}

// commonRoot returns the deepest directory that holds every root there is, or "" if they are in different stores.
func commonRoot(members []*Snapshot) (common string) {
	for _, member := range members {
		if common == "" {
			common = member.Root
		}
		for member.Root != "" && !store.Within(member.Root, common) {
			if store.Dir(common) == common {
				return "" // It is the top of its store.
			}
			common = store.Dir(common)
		}
	}
	return common
}
