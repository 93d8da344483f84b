package catalog

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/stats"
)

// fileStats are what a map's stats_json holds.
type fileStats struct {
	Rows    int64                  `json:"total_rows"`
	Columns map[string]columnStats `json:"columns"`
}

type columnStats struct {
	Min    *float64 `json:"min"`
	Max    *float64 `json:"max"`
	MinStr *string  `json:"min_str"`
	MaxStr *string  `json:"max_str"`
	Nulls  int64    `json:"null_count"`
}

func storedStats(s *stats.Summary, t arrow.DataType) columnStats {
	stored := func(b *stats.Bound) (*float64, *string) {
		switch {
		case b == nil || math.IsInf(b.Number, 0) || len(b.Text) > stats.MaxTextBound: // JSON has no infinity.
			return nil, nil
		case !stats.IsNumber(t):
			return nil, &b.Text
		case b.Number == 0: // Parquet writers give a least value of zero as -0.
			return new(0.0), nil
		}
		return &b.Number, nil
	}
	c := columnStats{Nulls: s.Nulls}
	c.Min, c.MinStr = stored(s.Low)
	c.Max, c.MaxStr = stored(s.High)
	return c
}
