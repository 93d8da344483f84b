package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"

	"basalticred/native/internal/catalog"
	"basalticred/native/internal/fault"
	"basalticred/native/internal/input"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/publish"
	"basalticred/native/internal/store"
)

// A stamp is in the footer of each file in clean and trash. The ledger can be rebuilt from them.
type stamp struct {
	Format   int             `json:"ledger_format"`
	Delivery ledger.Identity `json:"delivery"`
	// DeliveryRows counts all rows of the delivery, and Rows those of the file.
	DeliveryRows int64 `json:"delivery_rows"`
	Rows         int64 `json:"rows"`
	IsTrash      bool  `json:"is_trash"`
	// Shape is a digest of the table's.
	Shape string `json:"shape"`

	// These are for clean.
	Numbers   []publish.Extent `json:"numbers,omitempty"`
	Partition *input.Partition `json:"partition,omitempty"`
	// Past is for trash, which keeps it when it is written again.
	Past past `json:"past,omitzero"`
}

// A past says how some rows have come to be in trash.
type past struct {
	// Reading is set if some of them could not be read.
	Reading *reading `json:"reading,omitempty"`
	// Fix is a digest of the one whose rows have displaced them. It passes them over, or each replay would undo the
	// last.
	Fix string `json:"fix,omitempty"`
}

func (d *design) newStamp(delivery ledger.Identity, rows int64) stamp {
	return stamp{Format: ledger.Format, Delivery: delivery, DeliveryRows: rows, Shape: catalog.Digest(d.shape())}
}

// with is the stamp for one file of a lot.
func (s stamp) with(facts publish.Facts) string {
	s.Rows, s.IsTrash, s.Numbers, s.Partition = facts.Rows, facts.IsTrash, facts.Numbers, facts.Partition
	if !s.IsTrash {
		s.Past = past{}
	}
	encoded, _ := json.Marshal(s) // It has nothing that can fail.
	return string(encoded)
}

func stampOf(t *input.Table) (s stamp, err error) {
	if json.Unmarshal([]byte(t.Stamp()), &s) != nil || s.Format < 1 || s.Delivery.ID < 1 {
		return s, fault.New(fault.Mismatch, "no contract has written it, or another program has written it again. "+
			"Move it out of the lake, or into the table's source")
	}
	if s.Format > ledger.Format {
		return s, ledger.Newer(t.Path, s.Format)
	}
	return s, nil
}

// A storedFile is one of clean or trash.
type storedFile struct {
	ledger.File
	delivery *ledger.Delivery
}

// filesOn returns the table's files on one side, by the rank of their deliveries.
func (t *table) filesOn(side ledger.Side) (files []storedFile) {
	deliveries := t.deliveries()
	slices.SortFunc(deliveries, func(a, b *ledger.Delivery) int { return a.Compare(&b.Identity) })
	for _, d := range deliveries {
		for _, file := range d.Files {
			if file.Side == side {
				files = append(files, storedFile{file, d})
			}
		}
	}
	return files
}

func (t *table) inputOf(file storedFile, purpose Purpose) Input {
	key := t.gate.ledger.Key(t.placeOf(file.Side, file.Name))
	return Input{Path: ledger.Name(key), Rel: file.delivery.File, Purpose: purpose}
}

// check returns the stamp of an open file, unless it is another than the ledger says.
func (f *storedFile) check(t *input.Table) (stamp, error) {
	s, err := stampOf(t)
	if err == nil && (s.Delivery.ID != f.delivery.ID || s.Rows != f.Rows || s.IsTrash != (f.Side == ledger.Trash)) {
		err = fault.New(fault.Mismatch, "it is not the file that the ledger has under this name. Put that one back")
	}
	return s, err
}

// exchange gives a delivery some new files in place of others.
func (t *table) exchange(d *ledger.Delivery, old []ledger.File, pieces []publish.Piece) {
	t.edit(d)
	before := d.RowsOn(ledger.Clean)
	d.Files = slices.DeleteFunc(slices.Clone(d.Files), func(f ledger.File) bool { return slices.Contains(old, f) })

	for _, piece := range pieces {
		// Each has a token of its own, as k=a and k=A are one directory on a file system that ignores case.
		name := fmt.Sprintf("part-%08d-%s.parquet", d.ID, ledger.Token())
		file := ledger.File{Side: ledger.Clean, Size: piece.Size, Rows: piece.Rows}
		if file.Name = ledger.Name(store.Join(piece.Dir, name)); piece.IsTrash {
			file.Side = ledger.Trash
		}
		d.Files = append(d.Files, file)
		t.gate.ledger.Stage(t.placeOf(file.Side, file.Name), piece.Key)
	}

	if after := d.RowsOn(ledger.Clean); after != before {
		if t.head.Changes++; after < before {
			t.head.Losses++
		}
	}
}
