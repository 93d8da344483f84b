package publish

import (
	"encoding/json"
	"path/filepath"
	"time"

	"basalticred/native/internal/filter"
	"basalticred/native/internal/target"
	"basalticred/native/internal/vfs"
)

// finishGold removes the table's files whose inputs have gone, and then writes its manifest.
func (w *lakeWriter) finishGold(outcome *filter.Outcome) error {
	dir := w.Plan.Dirs[0]
	written, err := target.List(w.Env, dir, target.Options{Inventory: true, Quiet: true})
	if err != nil {
		return err
	}
	for _, file := range written.Files {
		s, err := readStamp(w.Env, file.Path)
		if err == nil && s != nil && s.Side == sideGold && vfs.Within(s.Source, w.input.Root) {
			if _, _, absent := w.FS.Stat(s.Source); vfs.Missing(absent) {
				err = w.FS.Remove(file.Path)
				for parent := filepath.Dir(file.Path); parent != dir && w.FS.RemoveIfEmpty(parent); {
					parent = filepath.Dir(parent)
				}
			}
		}
		if err != nil {
			return err
		}
	}
	return w.FS.WriteFile(filepath.Join(dir, "_gold_metadata.json"), func(draft *vfs.Draft) error {
		encoder := json.NewEncoder(draft)
		encoder.SetIndent("", "  ")
		return encoder.Encode(struct {
			Name    string `json:"table_name"`
			Version string `json:"version"`
			Created int64  `json:"created_at_epoch"`
			Files   int    `json:"total_files"`
			Rows    int64  `json:"total_gold_rows"`
			Engine  string `json:"engine"`
		}{"clean_gold_table", w.GoldVersion, time.Now().Unix(), outcome.Files, outcome.Rows - outcome.Trash, w.Engine})
	})
}
