// Package keys finds equal keys among any number of rows, exactly and within the budget.
//
// A Scatterer sorts keys by their hash into partitions, and piles them up in a spill.Area. A Search then takes one
// partition at a time into a table that fits in the cache, and marks rows. A Set answers at once, for keys that fit
// in memory. A Contest judges rows that come in turns, and a Sieve keeps from it the old rows that no new one concerns.
package keys

import (
	"math/big"

	"basalticred/native/internal/kernel"
)

// A Kind is a family of types whose values can be equal. It is worded for messages.
type Kind string

// The kinds. Times and durations are numbers of nanoseconds.
const (
	Null      Kind = "null" // goes with any other
	Number    Kind = "a number"
	Boolean   Kind = "a boolean"
	Text      Kind = "text"
	UUID      Kind = "a UUID"
	WallClock Kind = "a date or timestamp without a zone"
	Instant   Kind = "a timestamp with a zone"
	TimeOfDay Kind = "a time of day"
	Duration  Kind = "a duration"
)

// Fits reports whether values of two kinds can be compared.
func (k Kind) Fits(other Kind) bool { return k == other || k == Null || other == Null }

// A Part holds one value of a key for each row of a chunk, in one of Small, Wide, Floats and Text.
type Part struct {
	// Valid holds the rows that are not null, or is the zero Mask.
	Valid kernel.Mask
	// Scale is the number of decimal places in Small and Wide. It may be negative.
	Scale  int
	Small  []int64
	Wide   []*big.Int
	Floats []float64
	Text   func(row int) []byte
	// Spelled, unless nil, returns the number that a row of Text stands for, or nil if it is just text.
	Spelled func(row int) *big.Rat
}

// Values are a key's values for the rows of a chunk.
type Values struct {
	Rows  int
	Parts []Part
	// Order holds what decides between rows with the same key.
	Order []Part
}

// Known returns the rows in which no part is null.
func (v Values) Known() kernel.Mask {
	known := kernel.Filled(v.Rows, true)
	for _, part := range v.Parts {
		known.And(part.Valid)
	}
	return known
}

// Comparable returns the rows whose key is equal to itself: no part is null or NaN.
func (v Values) Comparable() kernel.Mask {
	rows := v.Known()
	for _, part := range v.Parts {
		for row, x := range part.Floats {
			if x != x {
				rows.Clear(row)
			}
		}
	}
	return rows
}

// integers returns the values of each part if all are plain integers, and otherwise nil.
func (v Values) integers() (columns [][]int64) {
	for _, part := range v.Parts {
		if part.Scale != 0 || part.Small == nil {
			return nil
		}
		columns = append(columns, part.Small)
	}
	return columns
}
