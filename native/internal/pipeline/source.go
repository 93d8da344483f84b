package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// list finds the files of the table's source. Of one in S3 that is not there, only the ledger can tell
// whether it is a mistake or has been emptied, so that is left to checkSource.
func (r *tableRun) list() (err error) {
	options := target.Options{Landing: true, Include: r.include, Omit: r.exclude}
	if r.snapshot, err = r.gate.Opener.List(r.Places.Source, options); err == nil {
		r.warnOfStrays()
	}
	if !fault.Missing(err) {
		return err
	}
	missing := *fault.From(err)
	missing.Message = fmt.Sprintf("the source of the table %q is missing: %s. ", r.Name, r.Places.Source)
	if !store.IsRemote(r.source) {
		missing.Message += "An empty directory would be no error"
		return &missing
	}
	missing.Message += keepAdvice
	r.snapshot, r.absence = &target.Snapshot{Given: r.Places.Source, Root: r.source, IsDir: true}, &missing
	return nil
}

// warnOfStrays names the files that no table takes or excludes, as one may be a delivery under a new name.
func (r *tableRun) warnOfStrays() {
	for _, rel := range slices.Sorted(slices.Values(r.snapshot.Unmatched)) {
		key := store.Join(r.snapshot.Root, rel)
		if !slices.ContainsFunc(r.gate.tables, func(t *table) bool { return t.accountsFor(key) }) {
			r.gate.Opener.Run.Notes.Add("files that no table's include matches are not read. If that is right, "+
				"put them in exclude", shown(ledger.Name(key)))
		}
	}
}

// takes reports whether include and exclude make a path within the source a delivery.
func (d *design) takes(rel string) bool {
	return (d.include == nil || d.include.Match(rel)) && !d.exclude.Match(rel)
}

// accountsFor reports whether the table either takes a file or excludes it.
func (t *table) accountsFor(key string) bool {
	rel, isWithin := strings.CutPrefix(key, strings.TrimSuffix(t.source, "/")+"/")
	return key == t.source || isWithin && (t.takes(rel) || t.exclude.Match(rel))
}

const keepAdvice = "In S3 a directory goes with its last file, so keep a hidden one in it, such as .keep"

// checkSource takes a source that is not there for empty, if it has had deliveries.
func (r *tableRun) checkSource() error {
	if r.absence == nil || r.head.LastID == 0 {
		return r.absence
	}
	r.gate.Opener.Run.Notes.Add("sources that are not there are taken for empty. "+keepAdvice, r.source)
	return nil
}

// digestOf tells one listing from another.
func digestOf(files []target.File) string {
	digest := xxh3.New()
	var line []byte
	for _, file := range files {
		line = file.Version.Append(append(append(line[:0], file.Rel...), 0))
		_, _ = digest.Write(line) // A hash accepts any write.
	}
	return strconv.FormatUint(digest.Sum64(), 16)
}
