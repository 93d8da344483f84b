package catalog

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/datadriven"

	"basalticred/native/internal/input"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/target"
)

func TestScripts(t *testing.T) {
	number := func(d *datadriven.TestData, name string) (n int64) {
		d.ScanArgs(t, name, &n)
		return n
	}
	inputtest.RunScripts(t, map[string]inputtest.Command{
		"map": func(d *datadriven.TestData, o *input.Opener) ([]string, error) {
			options := Options{Stride: 2, Fingerprint: byMetadata}
			if d.HasArg(byBLAKE3) {
				options.Fingerprint = byBLAKE3
			}
			return nil, Create(o, nil, "/lake", options)
		},
		"doctor": func(d *datadriven.TestData, o *input.Opener) ([]string, error) {
			found, err := Doctor(o, "/lake", d.HasArg("heal"))
			if err != nil {
				return nil, err
			}
			return []string{fmt.Sprintf("%s: %d of %d healthy, modified %v, unindexed %v, missing %v",
				found.Status, found.Healthy, found.Total, found.Modified, found.Unindexed, found.Missing)}, nil
		},
		"stats": func(_ *datadriven.TestData, o *input.Opener) (lines []string, err error) {
			m := inputtest.Must(openMap(o, "/lake"))
			defer m.Close()
			err = m.entries(func(e *Entry) error {
				lines = append(lines, e.Rel+" "+e.Stats)
				return nil
			})
			return lines, err
		},
		"locate": func(d *datadriven.TestData, o *input.Opener) ([]string, error) {
			found, err := Locate(o, "/lake", number(d, "row"))
			return []string{toJSON(found)}, err
		},
		"slice": func(d *datadriven.TestData, o *input.Opener) ([]string, error) {
			var rows inputtest.Rows
			snapshot := inputtest.Must(o.List("/lake", target.Options{}))
			err := Read(o, snapshot, Slice{Offset: number(d, "offset"), Limit: number(d, "limit")}, &rows)
			return rows.Side(0), err
		},
	})
}
