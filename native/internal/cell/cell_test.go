package cell

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestNumbersAgreeWithStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		text := make([]byte, rng.IntN(22))
		for i := range text {
			text[i] = "0123456789012345678901234567890123456789..-+e"[rng.IntN(45)]
		}
		want, err := strconv.ParseFloat(string(text), 64)
		if got, ok := Float(text); ok != (err == nil) || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("Float(%q) = %v, %v", text, got, ok)
		}
		whole, err := strconv.ParseInt(string(text), 10, 64)
		if got, ok := Int(text); ok != (err == nil) || ok && got != whole {
			t.Fatalf("Int(%q) = %v, %v", text, got, ok)
		}
	}
}

func TestDaysAgreeWithTime(t *testing.T) {
	for year := 0; year <= 9999; year += 1 + year%7 {
		for month := 1; month <= 12; month++ {
			for _, day := range []int{1, 28, 29, 30, 31} {
				want := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
				got, ok := Days(year, month, day)
				if ok != (want.Day() == day) || ok && got*SecondsPerDay != want.Unix() {
					t.Fatalf("Days(%d, %d, %d) = %d, %v", year, month, day, got, ok)
				}
			}
		}
	}
}
