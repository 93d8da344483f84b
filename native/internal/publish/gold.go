package publish

import (
	"encoding/json"
	"time"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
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
		totals := written.Totals
		described := manifest{"clean_gold_table", gold.Version, time.Now().Unix(), totals.Files, totals.Clean,
			gold.Engine}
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

func (r *lakeRun) removeOrphans() error {
	table, err := r.opener.List(r.mirror.Clean.Dir, target.Options{Inventory: true, Quiet: true})
	if fault.Missing(err) { // A store may have no empty directories.
		return nil
	}
	if err != nil {
		return err
	}

	var orphans []string
	err = change(r.opener, func(stage *Stage) error {
		for _, file := range table.Files {
			if gone, err := r.sourceHasGone(file.Path); err != nil {
				return err
			} else if gone {
				stage.Remove(file.Path)
				orphans = append(orphans, file.Path)
			}
		}
		return nil
	})
	for _, key := range orphans {
		r.held[0].Prune(r.opener.Run.Context, key)
	}
	return err
}

// sourceHasGone reports whether a file of the table was written from one in this input that no longer exists.
func (r *lakeRun) sourceHasGone(key string) (bool, error) {
	s, err := readStamp(r.opener, key)
	if err != nil || s == nil || s.Side != sideGold || !store.Within(s.Source, r.snapshot.Root) {
		return false, err
	}
	_, err = r.opener.Store.Stat(r.opener.Run.Context, s.Source)
	if fault.Missing(err) {
		return true, nil
	}
	return false, err
}
