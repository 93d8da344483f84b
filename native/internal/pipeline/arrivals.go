package pipeline

import (
	"cmp"
	"encoding/hex"
	"slices"

	"github.com/zeebo/blake3"

	"basalticred/native/internal/ledger"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/target"
)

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
