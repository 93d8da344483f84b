package ledger

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"basalticred/native/internal/store"
)

// These types are the stored format. A field may be added, but none may change its name or meaning
// unless Format goes up, and the old form is still read.

// A Name is a relative path. One that is not UTF-8 is stored in Go's quotes, or JSON would change it.
type Name string

// MarshalText implements encoding.TextMarshaler.
func (n Name) MarshalText() ([]byte, error) {
	if utf8.ValidString(string(n)) && !strings.HasPrefix(string(n), `"`) {
		return []byte(n), nil
	}
	return []byte(strconv.Quote(string(n))), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Name) UnmarshalText(stored []byte) (err error) {
	text := string(stored)
	if strings.HasPrefix(text, `"`) {
		text, err = strconv.Unquote(text)
	}
	*n = Name(text)
	return err
}

// An Outcome is where a delivery stands.
type Outcome string

// The outcomes.
const (
	Published Outcome = "published"
	Held      Outcome = "held"
	Duplicate Outcome = "duplicate"
	Replaced  Outcome = "replaced"
	Dropped   Outcome = "dropped"
	// Waiting is only reported. The ledger knows nothing of such a delivery.
	Waiting Outcome = "waiting"
)

// A Rank orders deliveries for KEEP FIRST and KEEP LAST.
type Rank struct {
	Run  int  `json:"run"`
	File Name `json:"file"`
}

// An Identity is what never changes of a delivery that is published. Each of its files has it in its stamp.
type Identity struct {
	// ID is its number within its table, and Version among those at its path. Both start at 1.
	ID      int    `json:"id"`
	File    Name   `json:"file"`
	Version int    `json:"version"`
	Hash    string `json:"blake3"`
	Size    int64  `json:"size"`
	Rank    Rank   `json:"rank"`
	// Now is that of the run that first saw it, in microseconds since the epoch.
	Now int64 `json:"now"`
	// Extends holds the IDs of the earlier versions whose bytes it starts with.
	Extends []int `json:"extends,omitempty"`
	// Replaces is the ID of the delivery whose rows it took out, or 0.
	Replaces int `json:"replaces,omitempty"`
}

// Compare orders deliveries by their rank.
func (i *Identity) Compare(other *Identity) int {
	return cmp.Or(cmp.Compare(i.Rank.Run, other.Rank.Run), cmp.Compare(i.Rank.File, other.Rank.File),
		cmp.Compare(i.ID, other.ID))
}

// A Delivery is one version of one source file.
//
// INVARIANT: only one that is published has Files, and only one that is held or a duplicate has Kept.
type Delivery struct {
	Identity
	// Seen is the version that its path last had with these bytes. While that lasts, they are not read again.
	Seen    store.Version `json:"seen"`
	Outcome Outcome       `json:"outcome"`
	// Rows is nil unless it has been read to its end.
	Rows  *int64 `json:"rows,omitempty"`
	Files []File `json:"files,omitempty"`
	// Displaced counts the published rows that its own have moved to trash.
	Displaced int64 `json:"displaced,omitempty"`

	// Kept is the copy of its bytes, within the state directory.
	Kept Name `json:"kept,omitempty"`
	// Twin is the ID of the delivery that it is a duplicate of.
	Twin int   `json:"twin,omitempty"`
	Hold *Hold `json:"hold,omitempty"`
}

// isSound reports whether a delivery that was read can be worked with, and names only files within its directories.
func (d *Delivery) isSound() bool {
	for _, file := range d.Files {
		if file.Side != Clean && file.Side != Trash || !filepath.IsLocal(string(file.Name)) {
			return false
		}
	}
	return d.ID > 0 && (d.Outcome == Held) == (d.Hold != nil) && (d.Kept == "" || filepath.IsLocal(string(d.Kept)))
}

// A Hold says why a delivery is held.
type Hold struct {
	Reason string `json:"reason"`
	// Actions are those that can resolve it.
	Actions []string `json:"actions"`
	// Basis is a digest of what it was judged by. It is judged again once that has changed.
	Basis string `json:"basis"`
	// BreaksReference is set if some of its rows break a rule with a subquery.
	BreaksReference bool `json:"breaks_reference,omitempty"`
}

// A Side is a directory that the ledger accounts for.
type Side string

// The sides.
const (
	Clean Side = "clean"
	Trash Side = "trash"
	State Side = "state"
)

// A File holds rows of one delivery. Its name is never given to another.
type File struct {
	Side Side  `json:"side"`
	Name Name  `json:"name"`
	Size int64 `json:"size"`
	Rows int64 `json:"rows"`
}

// RowsOn counts the rows that a delivery has on one side today.
func (d *Delivery) RowsOn(side Side) (rows int64) {
	for _, file := range d.Files {
		if file.Side == side {
			rows += file.Rows
		}
	}
	return rows
}

// A Head is all that a run with nothing new needs to know of a table. Every receipt has them all.
type Head struct {
	Clean Location `json:"clean"`
	Trash Location `json:"trash"`
	Shape Shape    `json:"shape"`
	// Since is the time of the table's first run, and LastPublished the latest Now of a delivery that was published.
	Since         int64  `json:"since"`
	LastPublished *int64 `json:"last_published,omitempty"`
	// Recent holds the latest deliveries to be published, oldest first.
	Recent []Sample `json:"recent,omitempty"`
	LastID int      `json:"last_id"`
	// Listing is a digest of the source's files, if the ledger has seen each as it was then.
	Listing string `json:"listing,omitempty"`

	// Changes goes up whenever clean changes, and Losses if a row leaves it.
	Changes int `json:"changes"`
	Losses  int `json:"losses"`
	// Orphans are what the latest count of references found, and Counted is a digest of what it went by.
	// SeenLosses holds those that the tables which it refers to had then.
	Orphans    []Orphans      `json:"orphans,omitempty"`
	Counted    string         `json:"counted,omitempty"`
	SeenLosses map[string]int `json:"seen_losses,omitempty"`

	// Totals follow from the deliveries. A commit works them out.
	Totals Totals `json:"totals"`
}

// A Location tells whether an output is still the same directory. It is, if either field is as it was.
type Location struct {
	// FromState holds when a whole tree moves. Written is a digest of the contract's words, and holds when a
	// variable in them changes.
	FromState string `json:"from_state"`
	Written   string `json:"written"`
}

// A Shape is what a table's files have to be rewritten for, when it changes.
type Shape struct {
	Columns     []string `json:"columns"`
	PartitionBy []string `json:"partition_by,omitempty"`
	Unique      []string `json:"unique,omitempty"`
}

// A Sample is the counts of one delivery.
type Sample struct {
	Rows  int64 `json:"rows"`
	Trash int64 `json:"trash"`
}

// Orphans counts the rows of clean that break one rule with a subquery.
type Orphans struct {
	Rule string `json:"rule"`
	Rows int64  `json:"rows"`
	// Fails is set if they are past the tolerance of an error rule.
	Fails bool `json:"fails"`
}

// Totals add up a table's deliveries.
type Totals struct {
	CleanRows int64 `json:"clean_rows"`
	TrashRows int64 `json:"trash_rows"`
	Held      int   `json:"held"`
	// Files is a digest of the names and sizes of those in clean and trash.
	Files uint64 `json:"files,string"`
}

// An Event is one thing that happened to a delivery.
type Event struct {
	Run     int     `json:"run"`
	At      int64   `json:"at"`
	Table   string  `json:"table"`
	File    Name    `json:"file"`
	Version int     `json:"version"`
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitempty"`
	// Rows is as in a Delivery. The rest is what judging found, whatever the outcome.
	Rows   *int64    `json:"total_rows,omitempty"`
	Trash  int64     `json:"trash_rows"`
	Failed []Failing `json:"failed,omitempty"`
}

// Failing counts the rows that broke a rule.
type Failing struct {
	Rule string `json:"rule"`
	Rows int64  `json:"rows"`
}
