package filter

import (
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/input"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/keys"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/store"
)

// Across is what has been found out about rules across rows, for the pass that judges them.
type Across struct {
	// Scratch is the directory that a cluster's workers share, or empty.
	Scratch string `json:"scratch"`
	// Parents is by subquery, and Marks by the number of a key.
	Parents map[string]*Parents `json:"parents"`
	Marks   map[int]spill.Block `json:"marks"`
	// Files is by path. It is nil until a key pass has begun.
	Files map[string]*KeyedFile `json:"files"`

	// The coordinator keeps these, by key.
	repeats  map[int][]Offender
	distinct map[int]int64
	// given stands in for the marks of UNIQUE in a file that is judged alone.
	given map[int][]byte
}

// Parents are the result of a subquery.
type Parents struct {
	Kinds []keys.Kind `json:"kinds"`
	Pile  keys.Pile   `json:"pile"`
	// Fit is set if they are looked up in memory, and not by a key pass.
	Fit bool `json:"fit"`

	set *keys.Set
}

// A KeyedFile is a file as the first key pass has found it. Every later pass must find the same.
type KeyedFile struct {
	Number  int           `json:"number"`
	Version store.Version `json:"version"`
	Source  keys.Source   `json:"source"`
	// Failure is set if it was skipped, and IsRead if it was not.
	Failure *fault.Error `json:"failure"`
	IsRead  bool         `json:"is_read"`

	// rejected is a digest of the rows that took no part in UNIQUE.
	rejected uint64
}

// join has a worker take up the coordinator's findings.
func (a *Across) join(opener *input.Opener) (err error) {
	if err := opener.Scratch.Join(a.Scratch); err != nil {
		return err
	}
	for _, parents := range a.Parents {
		if parents.Fit && err == nil {
			parents.set, err = keys.NewSet(opener.Scratch, parents.Pile)
		}
	}
	return err
}

func (f *Filter) parentsOf(key int) rule.Parents {
	parents := f.Spec.Across.Parents[f.set.Keys()[key].Query]
	return rule.Parents{Kinds: parents.Kinds, Set: parents.set}
}

var errChangedBetweenPasses = fault.New(fault.Changed,
	"it changed between the two passes that rules across rows take. Try again once it is complete")

// check returns why the marks do not hold for an open file, or nil.
func (a *Across) check(t *input.Table) error {
	switch known := a.Files[t.Path]; {
	case known == nil:
	case known.Failure != nil: // The others' keys were judged without it.
		return known.Failure
	case known.IsRead && t.File != nil && t.File.Version != known.Version:
		return errChangedBetweenPasses
	}
	return nil
}

// marks returns the rows of a chunk that the key pass has marked, which are none before that.
func (p *Pass) marks(key int, chunk *format.Chunk, at format.Position) kernel.Mask {
	if bitmap := p.across.given[key]; bitmap != nil {
		return MarksOf(bitmap, chunk, at)
	}
	block, isFound := p.across.Marks[key]
	if !isFound {
		return kernel.NewMask(chunk.Len)
	}
	source, first := p.across.Files[p.File.Path].Source, at.Row()
	if first+int64(chunk.Len) > source.Rows {
		panic(errChangedBetweenPasses)
	}
	marks, err := source.ReadMarks(p.scratch, block, first, chunk.Len)
	if err != nil {
		panic(err)
	}
	return marks
}

// MarksOf returns a chunk's share of a bitmap that an earlier pass has made of its file.
func MarksOf(bitmap []byte, chunk *format.Chunk, at format.Position) kernel.Mask {
	first := int(at.Row())
	if first+chunk.Len > 8*len(bitmap) {
		panic(errChangedBetweenPasses)
	}
	return kernel.FromBitmap(bitmap, first, chunk.Len)
}

// AcrossDigest returns a digest of all that a file's verdicts owe to other files and to subqueries.
// It is empty if they owe nothing.
func (f *Filter) AcrossDigest(path string) (string, error) {
	a, digest := f.Spec.Across, xxh3.New()
	if a == nil {
		return "", nil
	}
	for number, key := range f.set.Keys() {
		switch file := a.Files[path]; {
		case key.Use == rule.Reference:
			_, _ = fmt.Fprintln(digest, a.Parents[key.Query].Pile.Records, a.Parents[key.Query].Pile.Sum)
		case key.Use == rule.Unique:
			// A row that now() has turned bad lets its twin in, so it has to leave clean though it is not marked.
			marks, err := file.Source.ReadMarks(f.opener.Scratch, a.Marks[number], 0, int(file.Source.Rows))
			if err != nil {
				return "", err
			}
			_, _ = fmt.Fprintln(digest, file.IsRead, file.rejected, xxh3.Hash128(marks.Bytes()))
		}
	}
	return hex.EncodeToString(digest.Sum(nil)), nil
}

// RejectsRepeats reports whether an error rule is UNIQUE.
func (f *Filter) RejectsRepeats() bool {
	return slices.ContainsFunc(f.set.Keys(), func(key rule.Key) bool {
		return key.Use == rule.Unique && f.set.Rules[key.Rule].Rejects()
	})
}

// showRepeats makes a key's commonest repeats the offenders of its rule.
func (a *Across) showRepeats(set *rule.Set, r *Report) {
	for number, key := range set.Keys() {
		if key.Use == rule.Unique {
			r.Rules[key.Rule].Offenders = a.repeats[number]
		}
	}
}
