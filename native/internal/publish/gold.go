package publish

import (
	"encoding/json"
	"time"

	"basalticred/native/internal/filter"
	"basalticred/native/internal/store"
)

// ManifestName is the file that describes a gold table.
const ManifestName = "_gold_metadata.json"

// Gold says where a gold table goes, and what its manifest says beside the counts.
type Gold struct {
	Dir     string `json:"dir"`
	Version string `json:"version"`
	Engine  string `json:"engine"`
}

type manifest struct {
	Name    string `json:"table_name"`
	Version string `json:"version"`
	Created int64  `json:"created_at_epoch"`
	Files   int    `json:"total_files"`
	Rows    int64  `json:"total_gold_rows"`
	Engine  string `json:"engine"`
}

// WriteGold writes the clean half alone, removes the table's files whose inputs have gone, and then
// writes its manifest.
func (w Writer) WriteGold(gold Gold) (*Written, error) {
	dirs, err := resolveOutputs(w.Opener, w.Options.Input, gold.Dir)
	if err != nil {
		return nil, err
	}
	return w.run(Mirror{Clean: Output{sideGold, dirs[0]}}, func(r *lakeRun, written *Written) error {
		if err := r.removeOrphans(); err != nil {
			return err
		}
		described := manifest{"clean_gold_table", gold.Version, time.Now().Unix(), written.Totals.Files,
			written.Totals.Clean, gold.Engine}
		for _, s := range r.untouched(written.Report.Errors) {
			described.Files++
			described.Rows += s.CleanRows
		}
		return change(r.opener, func(stage *Stage) error {
			draft, err := stage.Create(store.Join(dirs[0], ManifestName))
			if err != nil {
				return err
			}
			encoder := json.NewEncoder(draft)
			encoder.SetIndent("", "  ")
			return encoder.Encode(described)
		})
	})
}

// untouched returns the stamps of the table's files that the run's totals leave out: their inputs were
// skipped, or were not listed.
func (r *lakeRun) untouched(skipped []filter.FileError) (stamps []*stamp) {
	covered, sources := r.covered(), r.sourcesByRel()
	for _, failure := range skipped {
		source := sources[failure.Rel]
		delete(covered, r.mirror.keyOf(r.opener, r.mirror.Clean, source))
		for _, key := range r.mirror.Doubles[source.Path] {
			delete(covered, key)
		}
	}
	for key, s := range r.inventory.byKey {
		if s.Side == sideGold && !covered[key] {
			stamps = append(stamps, s)
		}
	}
	return stamps
}

// removeOrphans removes the files that were written from ones in this input that no longer exist.
func (r *lakeRun) removeOrphans() error {
	orphans, err := r.orphans(func(s *stamp) bool { return r.snapshot.Covers(s.Source) })
	if err != nil {
		return err
	}
	return r.remove(orphans)
}
