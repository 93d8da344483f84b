package keys

import (
	"math/rand/v2"
	"slices"
	"testing"

	"basalticred/native/internal/kernel"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/spill"
	"basalticred/native/internal/task"
)

// Whatever the clauses and the room, no key is seated twice, and a row loses its seat only to one that has taken it.
func TestAContestKeepsEachKeyOnce(t *testing.T) {
	const files, rows = 6, 40
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		area := spill.NewArea(t.TempDir(), int64(seed%2)<<30)
		clauses, values := make([]Clause, 1+rng.IntN(3)), [][][]int64{}
		for i := range clauses {
			scatterer, own := NewScatterer(area, 1<<20, false), make([][]int64, files)
			for file := range own {
				order := make([]int64, rows)
				for row := range order {
					own[file], order[row] = append(own[file], rng.Int64N(120)), rng.Int64N(3)
				}
				keys := Values{Rows: rows, Parts: []Part{{Small: own[file]}}, Order: []Part{{Small: order}}}
				if err := scatterer.Add(keys, kernel.Filled(rows, true), NewRowID(file, 0, 0)); err != nil {
					t.Fatal(err)
				}
			}
			clauses[i], values = Clause{Keep: Keep(rng.IntN(3) - 1), Rejects: true}, append(values, own)
			clauses[i].Pile, _ = scatterer.Finish()
			scatterer.Release()
		}

		var sources []Source
		for file := range files {
			sources = append(sources, Source{Word: int64(file), Rows: rows})
		}
		c, err := NewContest(task.NewRun(t.Context(), 1<<30, 2), area, sources, rng.Perm(files), clauses)
		if err != nil {
			t.Fatal(err)
		}
		var admitted []int
		for file := range files {
			before := seatedKeys(c, admitted, values)
			if turn := c.Enter([]int{file}, nil); rng.IntN(4) == 0 {
				turn.Refuse()
			} else {
				turn.Admit()
				admitted = append(admitted, file)
				if got, want := len(seatedKeys(c, admitted, values)),
					len(before)+rows-int(turn.Rejected+turn.Displaced); got != want {
					t.Fatalf("seed %d: %d rows are seated, and the turn counts %d", seed, got, want)
				}
			}
			checkSeats(t, seed, before, seatedKeys(c, admitted, values))
		}
		area.Close()
	}
	if mem.Live() != 0 {
		t.Errorf("%d bytes were not freed", mem.Live())
	}
}

// seatedKeys returns for each row that has a seat its key under each clause.
func seatedKeys(c *Contest, admitted []int, values [][][]int64) (seated [][]int64) {
	for _, file := range admitted {
		out := kernel.NewMask(len(values[0][file]))
		for i := range values {
			out.Or(c.Lost(file, i)).Or(c.Displaced(file, i))
		}
		for row := range out.Not().Ones() {
			seated = append(seated, nil)
			for i := range values {
				seated[len(seated)-1] = append(seated[len(seated)-1], values[i][file][row])
			}
		}
	}
	return seated
}

func checkSeats(t *testing.T, seed uint64, before, after [][]int64) {
	sharesWith := func(a []int64) func([]int64) bool {
		return func(b []int64) (shares bool) {
			for i := range a {
				shares = shares || a[i] == b[i]
			}
			return shares
		}
	}
	for i, row := range after {
		if slices.ContainsFunc(after[:i], sharesWith(row)) {
			t.Fatalf("seed %d: a key of %v is seated twice", seed, row)
		}
	}
	for _, row := range before {
		if !slices.ContainsFunc(after, sharesWith(row)) {
			t.Fatalf("seed %d: %v has lost its seat to no row", seed, row)
		}
	}
}
