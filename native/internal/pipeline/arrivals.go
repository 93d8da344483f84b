package pipeline

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/blake3"
	"github.com/zeebo/xxh3"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/mem"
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

// blockBytes is how much to hash at a time: what stays in the cache, or else what is worth a request.
func (g *gate) blockBytes(key string) int64 {
	if g.Opener.Store.DiskPath(key) != "" {
		return 256 << 10
	}
	return min(8<<20, g.Opener.Run.Share()/4)
}

// hashOf returns the hash of a file, and those of its first bytes up to each of some ascending sizes.
func (g *gate) hashOf(key string, expected *store.Version, cuts []int64) (hashes []string, _ store.Version, _ error) {
	ctx := g.Opener.Run.Context
	object, err := g.Opener.Store.Open(ctx, key, expected)
	if err != nil {
		return nil, store.Version{}, err
	}
	defer object.Close()

	size := object.Version().Size
	hasher, block := blake3.New(), mem.Get[byte](int(min(size, g.blockBytes(key))))
	defer mem.Put(block)
	var done int64
	for _, end := range append(slices.Clone(cuts), size) {
		for end = min(end, size); done < end; {
			piece := block[:min(int64(len(block)), end-done)]
			if err := object.Read(ctx, piece, done); err != nil {
				return nil, store.Version{}, err
			}
			_, _ = hasher.Write(piece) // A hash accepts any write.
			done += int64(len(piece))
		}
		hashes = append(hashes, hex.EncodeToString(hasher.Sum(nil)))
	}
	return append(hashes[len(cuts):], hashes[:len(cuts)]...), object.Version(), nil
}

// arrivals returns a candidate for each file whose bytes are not those that its path last had.
func (r *tableRun) arrivals() ([]*candidate, error) {
	var changed []target.File
	for _, file := range r.snapshot.Files {
		if latest := r.latestAt(ledger.Name(file.Rel)); latest == nil || latest.Seen != file.Version {
			changed = append(changed, file)
		}
	}
	run, found := r.gate.Opener.Run, make([]*candidate, len(changed))
	err := r.gate.Opener.EachFile(2*run.Workers, changed, func(i int) (err error) {
		if found[i], err = r.identify(changed[i]); hasChanged(err) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	var arrivals []*candidate
	for i, c := range found {
		switch latest := r.latestAt(ledger.Name(changed[i].Rel)); {
		case c == nil:
			r.wait(ledger.Name(changed[i].Rel))
		case latest != nil && latest.Hash == c.Hash:
			r.edit(latest)
			latest.Seen = c.Seen
		default:
			r.head.LastID++
			c.ID, arrivals = r.head.LastID, append(arrivals, c)
		}
	}
	return arrivals, nil
}

func (r *tableRun) identify(file target.File) (*candidate, error) {
	name := ledger.Name(file.Rel)
	d := &ledger.Delivery{Identity: ledger.Identity{
		File: name, Version: r.nextVersion(name), Size: file.Version.Size,
		Rank: ledger.Rank{Run: r.gate.ledger.Run(), File: name}, Now: r.gate.Now,
	}}
	var err error
	if d.Seen, err = r.gate.fingerprint(&d.Identity, file.Path, &file.Version, r.byFile[name]); err != nil {
		return nil, err
	}
	in := Input{Path: ledger.Name(file.Path), Rel: name, Version: d.Seen, Keys: r.keysOf(name)}
	return &candidate{Delivery: d, input: in}, nil
}

// fingerprint reads the bytes of a delivery whose Size is known, and sets its Hash. It sets Extends to those of
// the earlier versions at its path that it starts with. It returns the version that it has read.
func (g *gate) fingerprint(
	identity *ledger.Identity, key string, expected *store.Version, earlier []*ledger.Delivery,
) (store.Version, error) {
	shorter := slices.DeleteFunc(slices.Clone(earlier), func(d *ledger.Delivery) bool {
		return !isLive(d) || d.Size >= identity.Size || d.Rows != nil && *d.Rows == 0
	})
	slices.SortFunc(shorter, func(a, b *ledger.Delivery) int { return cmp.Compare(a.Size, b.Size) })
	var cuts []int64
	for _, d := range shorter {
		cuts = append(cuts, d.Size)
	}
	hashes, version, err := g.hashOf(key, expected, cuts)
	if err != nil {
		return version, err
	}

	identity.Hash, identity.Size = hashes[0], version.Size
	for i, d := range shorter {
		if d.Hash == hashes[i+1] {
			identity.Extends = append(identity.Extends, d.ID)
		}
	}
	return version, nil
}

// keptName is where a delivery's bytes are kept. It says all that adoption needs, and has the format's extension.
func (t *table) keptName(dir string, d *ledger.Delivery) ledger.Name {
	own := fmt.Sprintf(keptFormat, d.ID, d.Version, d.Rank.Run, d.Now, ledger.Token())
	file := string(d.File)
	if strings.IndexAny(file, "._"+keptEscape) == 0 {
		file = keptEscape + file
	}
	return ledger.Name(strings.Join([]string{dir, t.Name, own, file}, "/"))
}

const (
	keptFormat = "%d-v%d-run%d-at%d-%s"
	// keptEscape goes before a name that the ledger would pass over as hidden. A source that is one file may have one.
	keptEscape = "+"
)

// keep stages a copy of a candidate's bytes, unless it has one in that directory. It fails if the source has changed.
func (t *table) keep(c *candidate, dir string) (ledger.Name, error) {
	g := t.gate
	expected := &c.Seen
	if strings.HasPrefix(string(c.Kept), dir+"/") {
		return c.Kept, nil
	} else if c.Kept != "" {
		expected = nil
	}
	name, key := t.keptName(dir, c.Delivery), string(c.input.Path)
	if g.scratch == "" {
		base := store.Base(key)
		key = g.stagingKey() + "-" + strings.ToValidUTF8(base[max(0, len(base)-40):], "")
		err := store.CopyFile(g.Opener.Run.Context, g.Opener.Store, string(c.input.Path), expected, key)
		if err != nil {
			return "", err
		}
	}
	g.ledger.Stage(t.placeOf(ledger.State, name), key)
	return name, nil
}

// checkKept returns the key of a delivery's kept bytes, unless they are lost.
func (g *gate) checkKept(table string, d *ledger.Delivery) (string, error) {
	key := g.ledger.Key(ledger.Place{Table: table, Side: ledger.State, Name: d.Kept})
	hashes, _, err := g.hashOf(key, nil, nil)
	if fault.Missing(err) || err == nil && hashes[0] != d.Hash {
		return "", g.lostBytes(table, d)
	}
	return key, err
}

// again returns the candidate for a delivery that is held or a duplicate.
func (t *table) again(d *ledger.Delivery) (*candidate, error) {
	key, err := t.gate.checkKept(t.Name, d)
	return &candidate{Delivery: d, input: Input{Path: ledger.Name(key), Rel: d.File, Keys: t.keysOf(d.File)}}, err
}
