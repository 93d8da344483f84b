package keys

import (
	"math"
	"math/bits"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/task"
)

// A Clause is one UNIQUE rule, with the keys of all files of a contest.
type Clause struct {
	Pile Pile
	Keep Keep
	// Rejects is unset for a rule that only warns.
	Rejects bool
}

// A Contest judges the rows of files that enter a table in turns, each against those that are in it by then.
// One search finds the contenders, which are the rows that share a key with any other. The turns look at no
// other row, so any number of them take time in proportion to those.
//
// INVARIANT: under a clause that rejects, no two seated rows have one key.
type Contest struct {
	sources []Source
	ranks   []int
	clauses []*clause

	// Contenders are numbered in the order of their ids. starts holds each file's first, and then their number.
	starts []uint32
	ids    []RowID
	states []state
	round  uint32
}

// A state holds these bits of a contender.
type state uint8

const (
	seated state = 1 << iota // it is in the table
	beaten                   // by a row that may yet fail to enter
	pinned                   // such a row has failed, so later clauses must reckon with it
)

type clause struct {
	Clause
	members member
	// places holds where each contender is in members, plus one. It is 0 for one whose key here is its own.
	places []int64
	groups []group
	// lost marks the rows that broke the clause as they entered, and displaced those that lost their seat by it.
	lost, displaced bitmap
}

// A group is the contenders with one key.
type group struct {
	// holder is the last that was seated, and seated counts those that are.
	holder, seated uint32
	// best is the one that is preferred among those that enter in a round, and isShared says if there are others.
	best, round uint32
	isShared    bool
}

// NewContest prepares a contest, which lasts as long as the area. ranks orders the files, where they tie.
func NewContest(run *task.Run, area *spill.Area, sources []Source, ranks []int, clauses []Clause) (*Contest, error) {
	c := &Contest{sources: sources, ranks: ranks}
	contenders := newBitmap(sources)
	defer contenders.release()
	return c, fault.Guard(func() error {
		for _, given := range clauses {
			if err := c.addClause(run, area, given, contenders); err != nil {
				return err
			}
		}
		return c.number(area, contenders)
	})
}

func (c *Contest) addClause(run *task.Run, area *spill.Area, given Clause, contenders bitmap) error {
	g := &grouping{area: area}
	found, err := Search{Pile: given.Pile, Sources: c.sources, To: Partitions, grouping: g}.Run(run, area)
	if err != nil {
		return err
	}
	if err := contenders.include(area, []spill.Block{found.Marks}); err != nil {
		return err
	}
	area.Free(found.Marks)
	area.Free(given.Pile.Segments...)

	k := &clause{Clause: given, groups: spill.Zeroed[group](area, int(g.groups.Load()))}
	k.lost = bitmap{c.sources, spill.Zeroed[uint64](area, len(contenders.words))}
	k.displaced = bitmap{c.sources, spill.Zeroed[uint64](area, len(contenders.words))}
	c.clauses = append(c.clauses, k)
	k.members, err = g.gather()
	return err
}

// number gives each contender its number, which is the count of those before it.
func (c *Contest) number(area *spill.Area, contenders bitmap) error {
	before := mem.Get[uint32](len(contenders.words) + 1)
	defer mem.Put(before)
	total := 0
	for at, word := range contenders.words {
		before[at] = uint32(total)
		total += bits.OnesCount64(word)
	}
	if total >= math.MaxUint32 {
		return fault.New(fault.Value, "%d rows share their keys, which is more than one call can judge", total)
	}
	before[len(contenders.words)] = uint32(total)
	for _, source := range c.sources {
		c.starts = append(c.starts, before[source.Word])
	}
	c.starts = append(c.starts, uint32(total))

	c.ids, c.states = spill.Zeroed[RowID](area, total), spill.Zeroed[state](area, total)
	for _, k := range c.clauses {
		k.places = spill.Zeroed[int64](area, total)
		for m := k.members; len(m) > 0; _, m = m.order() {
			id := m.id()
			word, bit := contenders.place(id)
			n := before[c.sources[id.file()].Word+id.row()>>6] + uint32(bits.OnesCount64(*word&(bit-1)))
			c.ids[n], k.places[n] = id, int64(len(k.members)-len(m))+1
		}
	}
	return nil
}

// each visits the contenders of some files.
func (c *Contest) each(files []int, visit func(n uint32)) {
	for _, file := range files {
		for n := c.starts[file]; n < c.starts[file+1]; n++ {
			visit(n)
		}
	}
}

// groupOf returns nil if no other row has a contender's key.
func (k *clause) groupOf(n uint32) *group {
	if k.places[n] == 0 {
		return nil
	}
	return &k.groups[k.members[k.places[n]-1:].group()]
}

// Seat puts the rows of a file into the table without a turn, as they are there already.
func (c *Contest) Seat(file int) { c.each([]int{file}, c.seat) }

func (c *Contest) seat(n uint32) {
	c.states[n] = seated
	for _, k := range c.clauses {
		if g := k.groupOf(n); g != nil {
			g.holder, g.seated = n, g.seated+1
		}
	}
}

func (c *Contest) unseat(n uint32) {
	c.states[n] = 0
	for _, k := range c.clauses {
		if g := k.groupOf(n); g != nil {
			g.seated--
		}
	}
}

// Lost returns the rows of a file that broke a clause in their turn, and Displaced those that a later row has
// taken the place of. Both give the zero Mask for none.
func (c *Contest) Lost(file, clause int) kernel.Mask { return c.clauses[clause].lost.of(file) }
func (c *Contest) Displaced(file, clause int) kernel.Mask {
	return c.clauses[clause].displaced.of(file)
}

func (b bitmap) wordsOf(file int) []uint64 {
	return b.words[b.sources[file].Word:b.sources[file].End()]
}

func (b bitmap) of(file int) kernel.Mask {
	marks := kernel.FromBitmap(mem.Cast[byte](b.wordsOf(file)), 0, int(b.sources[file].Rows))
	if marks.Count() == 0 {
		return kernel.Mask{}
	}
	return marks
}
