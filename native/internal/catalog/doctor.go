package catalog

import (
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

// A Diagnosis is the state of a lake before healing.
type Diagnosis struct {
	Status    string   `json:"status"`
	Total     int      `json:"total_files"`
	Healthy   int      `json:"healthy_count"`
	Modified  []string `json:"modified_files"`
	Unindexed []string `json:"unindexed_files"`
	Missing   []string `json:"missing_files"`
	Healed    bool     `json:"healed"`
}

// A checkup compares a lake with its map.
type checkup struct {
	opener  *input.Opener
	lake    *target.Snapshot
	options Options
	// sound is unset if the map is absent or damaged.
	sound bool
	// states and hashes are by file.
	states  []state
	hashes  []string
	missing []string
}

type state uint8

const (
	unindexed state = iota
	modified
	healthy
	vanished
)

// Doctor compares a lake with its map, and with heal brings the map up to date.
func Doctor(opener *input.Opener, dir string, heal bool) (*Diagnosis, error) {
	if heal {
		lock, err := lockLake(opener, dir)
		if err != nil {
			return nil, err
		}
		defer lock.Release(false)
	}
	lake, err := listAsMapped(opener, dir)
	if err != nil {
		return nil, err
	}

	c := &checkup{opener: opener, lake: lake}
	if err := c.compare(heal); err != nil {
		return nil, err
	}

	d := &Diagnosis{
		Status:    "HEALTHY",
		Modified:  c.in(modified),
		Unindexed: c.in(unindexed),
		Missing:   append([]string{}, c.missing...),
	}
	d.Total = len(c.lake.Files) - len(c.in(vanished))
	d.Healthy = d.Total - len(d.Modified) - len(d.Unindexed)
	if c.sound && d.Healthy == d.Total && len(d.Missing) == 0 {
		return d, nil
	}
	d.Status = "DRIFT_DETECTED"
	if heal {
		d.Healed, err = c.heal()
		if d.Healed {
			d.Status = "HEALED"
		}
	}
	return d, err
}

// listAsMapped lists the files that a lake's map is to cover, which depends on the format in its options.
func listAsMapped(opener *input.Opener, dir string) (*target.Snapshot, error) {
	options, _, err := salvageOptions(opener, dir)
	if fault.Is(err, fault.Store) && !fault.Missing(err) { // Any other trouble with the map is dealt with later.
		return nil, err
	}
	if opener, err = opener.WithOptions(format.Options{Format: options.Read.Format}); err != nil {
		return nil, err
	}
	return opener.List(dir, target.Options{Inventory: true})
}

func (c *checkup) in(wanted state) []string {
	rels := []string{}
	for i, s := range c.states {
		if s == wanted {
			rels = append(rels, c.lake.Files[i].Rel)
		}
	}
	return rels
}

// find returns the index of a file, or -1. Maps are sorted, so it is most often the expected one.
func (c *checkup) find(rel string, expected int) int {
	if expected < len(c.lake.Files) && c.lake.Files[expected].Rel == rel {
		return expected
	}
	byRel := func(f target.File, rel string) int { return strings.Compare(f.Rel, rel) }
	if i, ok := slices.BinarySearchFunc(c.lake.Files, rel, byRel); ok {
		return i
	}
	return -1
}

// readMap visits the map's entries with the index of their files.
func (c *checkup) readMap(visit func(e *Entry, file int)) error {
	m, err := openMap(c.opener, c.lake.Root)
	if err != nil {
		return err
	}
	defer m.Close()
	c.options = m.options
	file := -1
	return m.entries(func(e *Entry) error {
		file = c.find(e.Rel, file+1)
		visit(e, file)
		return nil
	})
}

func (c *checkup) compare(healing bool) error {
	c.states = make([]state, len(c.lake.Files))
	c.hashes = make([]string, len(c.lake.Files))
	err := c.readMap(func(e *Entry, file int) {
		switch {
		case file < 0:
			c.missing = append(c.missing, strings.Clone(e.Rel))
		case e.matches(c.lake.Files[file].Version):
			c.states[file] = healthy
			c.hashes[file] = strings.Clone(e.Hash)
		default:
			c.states[file] = modified
		}
	})
	c.sound = err == nil
	if c.sound {
		if c.options.Fingerprint == byBLAKE3 {
			err = c.rehash()
		}
		slices.Sort(c.missing)
		return err
	}

	// Without a map to go by, every file is unindexed.
	clear(c.states)
	c.options, c.missing = defaultOptions, nil
	if fault.Missing(err) {
		return nil
	}
	if !isDamage(err) {
		return err
	}
	var source string
	c.options, source, err = salvageOptions(c.opener, c.lake.Root)
	if healing {
		c.opener.Run.Notes.Add("the map is damaged, and is built again with "+source, store.Join(c.lake.Root, MapName))
	}
	return err
}

func (c *checkup) rehash() error {
	c.opener.Run.BytesTotal.Add(target.Size(c.lake.Files))
	err := c.opener.EachFile(c.opener.Run.Workers, c.lake.Files, func(i int) error {
		defer c.opener.Run.BytesDone.Add(c.lake.Files[i].Version.Size)
		if c.states[i] != healthy {
			return nil
		}
		switch hash, err := hashFile(c.opener, c.lake.Files[i].Path); {
		case fault.Missing(err):
			c.states[i] = vanished
		case err != nil && !fault.Skippable(err, c.lake.Files[i].Path):
			return err
		case hash != c.hashes[i] || err != nil:
			c.states[i] = modified
		}
		return nil
	})
	c.missing = append(c.missing, c.in(vanished)...)
	if err != nil {
		return err
	}
	return c.opener.ConfirmStore(c.lake.Files, append(c.in(vanished), c.in(modified)...)...)
}

// heal writes a map with new entries for the files that need one, and reports whether all of them got it.
func (c *checkup) heal() (bool, error) {
	var stale []target.File
	for i, file := range c.lake.Files {
		if c.states[i] == modified || c.states[i] == unindexed {
			stale = append(stale, file)
		}
	}
	found, err := inspectAll(c.opener, nil, c.options, c.lake, stale)
	if err != nil {
		return false, err
	}
	for _, cause := range found.Unreadable {
		c.opener.Run.Notes.Add("files that cannot be read are not healed", cause.Message)
	}
	complete := len(found.Unreadable)+len(found.Unstable) == 0
	if c.sound && !complete && len(found.Entries)+len(c.missing) == 0 {
		return false, nil
	}

	if c.sound {
		err = c.readMap(func(e *Entry, file int) {
			// The old entry of a file that cannot be read stays, so that the file stays in the list of modified ones.
			failed := found.Unreadable[e.Rel] != nil || slices.Contains(found.Unstable, e.Rel)
			if file >= 0 && !e.corrupt && (c.states[file] == healthy || failed) {
				found.Entries = append(found.Entries, e.clone())
			}
		})
	}
	if err == nil {
		err = writeMap(c.opener, c.lake.Root, c.options, found.Entries)
	}
	return complete && err == nil, err
}
