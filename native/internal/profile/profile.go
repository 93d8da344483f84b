// Package profile describes the columns of a snapshot, from one pass over its rows.
//
// All that the pass gathers is a function of the set of rows, each known by its file and number. So threads,
// chunks and the order of merging never change a profile.
package profile

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/target"
)

// Operation is what a cluster's worker knows Gather as.
const Operation = "profile_files"

// Work is empty, as a worker needs only the files.
type Work struct{}

// Of profiles a snapshot, on the cluster unless that is nil.
func Of(opener *input.Opener, cluster target.Cluster, snapshot *target.Snapshot) (*Profile, error) {
	files, notes := partNotes(snapshot)
	var all Summary
	step := target.Step[Work, *Summary]{
		Operation: Operation,
		Do:        func(files []target.File) (*Summary, error) { return Gather(opener, files) },
		Merge:     all.merge,
	}
	if err := step.Run(cluster, files); err != nil {
		return nil, err
	}

	var unread []string
	for _, failure := range all.Errors {
		unread = append(unread, failure.Rel)
	}
	if err := opener.ConfirmStore(files, unread...); err != nil {
		return nil, err
	}

	slices.SortFunc(all.Errors, func(a, b UnreadFile) int {
		return cmp.Or(strings.Compare(a.Rel, b.Rel), strings.Compare(a.Path, b.Path))
	})
	p := &Profile{
		Files: all.Files, Rows: all.Rows, Unreadable: all.Unreadable, Errors: all.Errors, Skipped: snapshot.Skipped,
	}
	p.leaveOut(opener, notes)
	return p, p.describe(opener, &all)
}

// leaveOut tells of the notes, and lists all files that add nothing to the profile.
func (p *Profile) leaveOut(opener *input.Opener, notes []target.File) {
	for _, failure := range p.Errors {
		p.Without = append(p.Without, failure.Path)
	}
	for _, note := range notes {
		opener.Run.Notes.Add("a profile reads notes for people only if they are named. That leaves out", note.Rel)
		p.Skipped = append(p.Skipped, target.Skipped{Rel: note.Rel, Reason: isNote})
		p.Without = append(p.Without, note.Path)
	}
}

// Gather reads files, and goes past those that cannot be read.
func Gather(opener *input.Opener, files []target.File) (*Summary, error) {
	var (
		mu  sync.Mutex
		all Summary
	)
	opener.Run.BytesTotal.Add(target.Size(files))
	err := opener.EachFile(opener.Run.Workers, files, func(i int) error {
		file := files[i]
		found, err := gatherFile(opener, file)
		if file.Path != input.InMemory && isAbout(err, file.Path) {
			opener.Run.Notes.Add("files that cannot be read are skipped", fault.From(err).Message)
			found, err = &Summary{Errors: []UnreadFile{{file.Path, file.Rel, err.Error()}}}, nil
		}
		if err != nil {
			return err
		}

		mu.Lock()
		defer mu.Unlock()
		all.merge(found)
		return nil
	})
	return &all, err
}

// isAbout reports whether err is about this file alone. It may be sound, and yet be encrypted, say, or have a page
// beyond the budget. A check raises then, as its caller can act, but a first look at a lake should show the rest.
func isAbout(err error, path string) bool {
	isRefused := fault.Is(err, fault.Value) || fault.Is(err, fault.Mismatch) || fault.Is(err, fault.Memory)
	return fault.Skippable(err, path) || isRefused && fault.From(err).Path == path
}

func gatherFile(opener *input.Opener, file target.File) (found *Summary, err error) {
	err = opener.With(file, func(t *input.Table) error {
		all := func() []int { return format.All(t.Schema().NumFields()) }
		return t.Speculate(all, func() (err error) {
			found, err = newPass(opener, t, file).run()
			return err
		})
	})
	return found, err
}
