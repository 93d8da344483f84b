package catalog

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/target"
	"basalticred/native/internal/vfs"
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
	env *format.Env
	*target.Target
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
func Doctor(env *format.Env, dir string, heal bool) (*Diagnosis, error) {
	if heal {
		held, err := env.FS.AwaitLock(env, dir)
		if err != nil {
			return nil, err
		}
		defer held.Unlock()
	}
	lake, err := target.List(env.WithOptions(scopeOf(env, dir)), dir, target.Options{Inventory: true})
	if err != nil {
		return nil, err
	}
	c := &checkup{env: env, Target: lake}
	if err := c.compare(heal); err != nil {
		return nil, err
	}
	d := &Diagnosis{
		Status:    "HEALTHY",
		Modified:  c.in(modified),
		Unindexed: c.in(unindexed),
		Missing:   append([]string{}, c.missing...),
	}
	d.Total = len(c.Files) - len(c.in(vanished))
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

// scopeOf returns the options that decide which files a lake's map covers. A map that cannot be
// read says nothing, and is dealt with later.
func scopeOf(env *format.Env, dir string) format.Options {
	options, _, _ := salvageOptions(env, dir)
	return format.Options{Format: options.Read.Format}
}

func (c *checkup) in(wanted state) []string {
	rels := []string{}
	for i, s := range c.states {
		if s == wanted {
			rels = append(rels, c.Files[i].Rel)
		}
	}
	return rels
}

// find returns the index of a file, or -1. Maps are sorted, so it is most often the expected one.
func (c *checkup) find(rel string, expected int) int {
	if expected < len(c.Files) && c.Files[expected].Rel == rel {
		return expected
	}
	byRel := func(f target.File, rel string) int { return strings.Compare(f.Rel, rel) }
	if i, ok := slices.BinarySearchFunc(c.Files, rel, byRel); ok {
		return i
	}
	return -1
}

// readMap visits the map's entries with the index of their files.
func (c *checkup) readMap(visit func(e *Entry, file int)) error {
	m, err := openMap(c.env, c.Root)
	if err != nil {
		return err
	}
	defer m.Close()
	c.options = m.Options
	file := -1
	return m.entries(func(e *Entry) error {
		file = c.find(e.Rel, file+1)
		visit(e, file)
		return nil
	})
}

func (c *checkup) compare(healing bool) error {
	c.states = make([]state, len(c.Files))
	c.hashes = make([]string, len(c.Files))
	err := c.readMap(func(e *Entry, file int) {
		switch {
		case file < 0:
			c.missing = append(c.missing, strings.Clone(e.Rel))
		case e.matches(c.Files[file].Stat):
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
	clear(c.states)
	c.options, c.missing = defaultOptions, nil
	if vfs.Missing(err) {
		return nil
	}
	if cause := fault.From(err); cause.Errno != 0 || cause.Kind != fault.IO && cause.Kind != fault.Memory {
		return err
	}
	var source string
	c.options, source, err = salvageOptions(c.env, c.Root)
	if healing {
		c.env.Notes.Add("the map is damaged, and is built again with "+source, filepath.Join(c.Root, MapName))
	}
	return err
}

func (c *checkup) rehash() error {
	c.env.BytesTotal.Add(target.Size(c.Files))
	err := c.env.Each(len(c.Files), func(i int) error {
		defer c.env.BytesDone.Add(c.Files[i].Size)
		if c.states[i] != healthy {
			return nil
		}
		if hash, err := hashFile(c.env, c.Files[i].Path); vfs.Missing(err) {
			c.states[i] = vanished
		} else if err != nil || hash != c.hashes[i] {
			c.states[i] = modified
		}
		return nil
	})
	c.missing = append(c.missing, c.in(vanished)...)
	return cmp.Or(err, c.env.Err())
}

// heal writes a map with new entries for the files that need one, and reports whether all of them got it.
func (c *checkup) heal() (bool, error) {
	var stale []target.File
	for i, file := range c.Files {
		if c.states[i] == modified || c.states[i] == unindexed {
			stale = append(stale, file)
		}
	}
	found, err := inspectAll(c.env, nil, c.options, stale)
	if err != nil {
		return false, err
	}
	for _, cause := range found.Unreadable {
		c.env.Notes.Add("files that cannot be read are not healed", cause.Message)
	}
	complete := len(found.Unreadable)+len(found.Restless) == 0
	if c.sound && !complete && len(found.Entries)+len(c.missing) == 0 {
		return false, nil
	}
	if c.sound {
		err = c.readMap(func(e *Entry, file int) {
			// The old entry of a file that cannot be read stays, so that the file stays in the list of modified ones.
			failed := found.Unreadable[e.Rel] != nil || slices.Contains(found.Restless, e.Rel)
			if file >= 0 && !e.corrupt && (c.states[file] == healthy || failed) {
				found.Entries = append(found.Entries, e.clone())
			}
		})
	}
	if err == nil {
		err = writeMap(c.env, c.Root, c.options, found.Entries)
	}
	return complete && err == nil, err
}
