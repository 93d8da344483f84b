package profile

import (
	"math"
	"math/bits"
	"slices"
)

// A key stands for a value. Keys of one type are in the order of their values.
type key interface{ int64 | string }

const (
	// A sample that has been thinned keeps at least four fifths of fullRoom. The chance that any of its
	// quantiles is then off by 1% of rank is below 1 in 10,000, by the Dvoretzky-Kiefer-Wolfowitz bound.
	fullRoom  = 1 << 16
	leastRoom = 1 << 8
	// Each value is counted while there are no more different ones than this part of the room.
	countedPart = 16
	// A place in a sample takes about so many bytes, with its slack and its share of the counts.
	bytesPerPlace = 20
	// A file's samples get this part of the budget. It cannot be a worker's share, as that depends on the threads.
	budgetPart = 12
)

// roomFor returns the size of each sample in a file of so many columns.
func roomFor(budget int64, columns int) int {
	return int(min(max(budget/budgetPart/bytesPerPlace/int64(max(columns, 1)), leastRoom), fullRoom))
}

// A sketch knows a column's bounds, and how its values are spread.
//
// INVARIANT: either Places counts every value, or it is empty and Distinct has seen them all.
// INVARIANT: Sample holds the values of just those rows whose rank is at least Level.
type sketch[K key] struct {
	Values          int64
	Least, Greatest K

	// Places holds each value's index in Rows.
	Places     map[K]int32
	Rows       []int64
	MostPlaces int
	Distinct   registers

	Sample []K
	Ranks  []uint8
	Level  uint8
	Room   int

	hash func(K) uint64
	// keep returns a key that outlives its chunk.
	keep func(K) K
}

// count adds a value that so many rows have. It leaves Values and the bounds to widen.
func (s *sketch[K]) count(k K, rows int64) {
	if s.Distinct != nil {
		s.Distinct.add(s.hash(k))
		return
	}
	if i, known := s.Places[k]; known {
		s.Rows[i] += rows
		return
	}

	if s.Places == nil {
		s.Places = map[K]int32{}
	}
	s.Places[s.keep(k)] = int32(len(s.Rows))
	if s.Rows = append(s.Rows, rows); len(s.Rows) > s.MostPlaces {
		s.stopCounting()
	}
}

func (s *sketch[K]) widen(values int64, least, greatest K) {
	if values == 0 {
		return
	}
	if s.Values == 0 || least < s.Least {
		s.Least = s.keep(least)
	}
	if s.Values == 0 || greatest > s.Greatest {
		s.Greatest = s.keep(greatest)
	}
	s.Values += values
}

func (s *sketch[K]) stopCounting() {
	if s.Distinct == nil {
		s.Distinct = make(registers, registerCount)
		s.addTo(s.Distinct)
		s.Places, s.Rows = nil, nil
	}
}

// addTo shows registers all of the sketch's values.
func (s *sketch[K]) addTo(r registers) {
	for k := range s.Places {
		r.add(s.hash(k))
	}
	for i, zeros := range s.Distinct {
		r[i] = max(r[i], zeros)
	}
}

// thin raises the level to the lowest at which the sample fits its room. A part of the rows never
// needs a higher level than all of them do, so it does not matter when this is done.
func (s *sketch[K]) thin(atLeast uint8) {
	var byRank [256]int
	for _, rank := range s.Ranks {
		byRank[rank]++
	}
	level, left := 0, len(s.Ranks)
	for ; level < int(max(atLeast, s.Level)) || left > s.Room && level < math.MaxUint8; level++ {
		left -= byRank[level]
	}

	kept := 0
	for i, rank := range s.Ranks {
		s.Sample[kept], s.Ranks[kept] = s.Sample[i], rank
		if int(rank) >= level {
			kept++
		}
	}
	clear(s.Sample[kept:])
	s.Sample, s.Ranks, s.Level = s.Sample[:kept], s.Ranks[:kept], uint8(level)
}

// sample adds a kept key. The sample may outgrow its room by half, so that thinning is rare.
func (s *sketch[K]) sample(k K, rank uint8) {
	most := s.Room + s.Room/2
	if n := len(s.Sample); n == cap(s.Sample) && n < most { // append would take many more steps.
		more := min(7*n+64, most+1-n)
		s.Sample, s.Ranks = slices.Grow(s.Sample, more), slices.Grow(s.Ranks, more)
	}
	s.Sample, s.Ranks = append(s.Sample, k), append(s.Ranks, rank)
	if len(s.Ranks) > most {
		s.thin(0)
	}
}

func (s *sketch[K]) merge(other *sketch[K]) {
	s.widen(other.Values, other.Least, other.Greatest)
	s.Room, s.MostPlaces = min(s.Room, other.Room), min(s.MostPlaces, other.MostPlaces)

	if other.Distinct != nil || len(s.Rows) > s.MostPlaces {
		s.stopCounting()
		other.addTo(s.Distinct)
	} else {
		for k, i := range other.Places {
			s.count(k, other.Rows[i])
		}
	}

	if other.Level > s.Level {
		s.thin(other.Level)
	}
	for i, rank := range other.Ranks {
		if rank >= s.Level {
			s.sample(other.Sample[i], rank)
		}
	}
}

// each visits the different values, with their rows. Those are estimates once counting has stopped.
func (s *sketch[K]) each(visit func(k K, rows float64)) {
	if s.Distinct == nil {
		for k, i := range s.Places {
			visit(k, float64(s.Rows[i]))
		}
		return
	}

	s.thin(0)
	sorted := slices.Clone(s.Sample)
	slices.Sort(sorted)
	weight := float64(s.Values) / float64(len(sorted))
	for from, to := 0, 1; from < len(sorted); to++ {
		if to == len(sorted) || sorted[to] != sorted[from] {
			visit(sorted[from], weight*float64(to-from))
			from = to
		}
	}
}

// rankRows draws a rank for each row, from its number and its file's seed. Four ranks up, rows are half as many.
func rankRows(seed uint64, first int64, rows int) []uint8 {
	ranks := make([]uint8, rows)
	for i := range ranks {
		hash := mix(seed + uint64(first) + uint64(i))
		zeros := bits.LeadingZeros64(hash | 4)
		ranks[i] = uint8(4*zeros) + uint8(^hash>>(61-zeros)&3)
	}
	return ranks
}

// mix is SplitMix64's output for a counter.
func mix(x uint64) uint64 {
	x = (x + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
