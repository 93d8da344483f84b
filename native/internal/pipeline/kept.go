package pipeline

import (
	"fmt"
	"strings"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/ledger"
	"basalticred/native/internal/store"
)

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

// keptDelivery is the reverse of keptName. It returns nil for a name that is not of that form.
func keptDelivery(name ledger.Name, size int64) *ledger.Delivery {
	segments := strings.SplitN(string(name), "/", 4)
	if len(segments) < 4 {
		return nil
	}
	d := &ledger.Delivery{Kept: name, Outcome: ledger.Duplicate}
	_, err := fmt.Sscanf(segments[2], keptFormat, &d.ID, &d.Version, &d.Rank.Run, &d.Now, new(string))
	if err != nil || d.ID < 1 {
		return nil
	}
	d.File, d.Size = ledger.Name(strings.TrimPrefix(segments[3], keptEscape)), size
	d.Rank.File = d.File
	if segments[0] == ledger.HeldDir {
		d.Outcome, d.Hold = ledger.Held, &ledger.Hold{Reason: "it was held before", Actions: []string{actionDrop}}
	}
	return d
}

func (g *gate) lostBytes(table string, d *ledger.Delivery) error {
	key := g.ledger.Key(ledger.Place{Table: table, Side: ledger.State, Name: d.Kept})
	return &fault.Error{Kind: fault.Unreadable, Path: key, Message: "the held file " + key + " is missing or " +
		"damaged. Nothing was changed. Restore it, or give it up with " + resolveAdvice(table, d, actionDrop)}
}
