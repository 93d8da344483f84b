package profile

import (
	"path"
	"slices"
	"strings"

	"basalticred/native/internal/target"
)

// NoteNames are the names, in lower case, of notes for people that a listing takes for delimited text.
const NoteNames = "readme.txt license.txt licence.txt changelog.txt"

const isNote target.Reason = "is named like a note for people. Checks and writers still read it"

// partNotes divides a snapshot's files into data and notes, whose lines of prose would become columns.
// Only a file that was found in a directory, beside one of another name, is taken for a note.
func partNotes(snapshot *target.Snapshot) (data, notes []target.File) {
	names := strings.Fields(NoteNames)
	hasNoteName := func(file target.File) bool {
		return slices.Contains(names, strings.ToLower(path.Base(file.Path)))
	}

	found := map[string]bool{}
	for _, leaf := range snapshot.Leaves() {
		if leaf.IsDir && slices.ContainsFunc(leaf.Files, func(file target.File) bool { return !hasNoteName(file) }) {
			for _, file := range leaf.Files {
				if hasNoteName(file) {
					found[file.Path] = true
				}
			}
		}
	}
	if len(found) == 0 {
		return snapshot.Files, nil
	}

	for _, file := range snapshot.Files {
		if found[file.Path] {
			notes = append(notes, file)
		} else {
			data = append(data, file)
		}
	}
	return data, notes
}
