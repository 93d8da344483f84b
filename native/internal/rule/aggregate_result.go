package rule

import (
	"math/big"
	"strings"
	"time"

	"basalticred/native/internal/aggregate"
	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
	"basalticred/native/internal/kernel"
)

// A result is the value of an aggregate. Its class says which field holds it.
type result struct {
	valueKind
	isNull bool
	exact  *big.Rat
	float  float64
	text   []byte
}

func resultOf(call *node, p Partial) result {
	if strings.HasPrefix(call.text, "count") {
		return result{valueKind: valueKind{Class: classExact, Dim: dimNumber}, exact: big.NewRat(p.State.Count, 1)}
	}
	function := aggregate.Function(call.text)
	r := result{valueKind: p.Kind, isNull: p.State.IsNull(function), exact: new(big.Rat), text: p.State.Text}
	r.Single = r.Single && function.Selects()
	if r.Class == classExact && (function == aggregate.Avg || function == aggregate.Stddev) {
		r.Class = classFloat
	}
	if r.isNull || r.Class == classText {
		return r
	}

	if r.exact, r.float = p.State.Number(function); r.exact != nil {
		var fits bool
		if r.float, fits = r.exact.Float64(); function.Selects() && !fits {
			r.Class = classExact // It comes from a file without floats, and keeps its digits.
		}
	}
	return r
}

// operand returns the result for a frame of one row. An exact one is not bounded, so that it cannot overflow.
func (r result) operand(label string) *operand {
	v := &values{valid: kernel.Filled(1, !r.isNull)}
	like := operand{class: r.Class, dim: r.Dim, zone: r.Zone, loose: r.Loose}
	switch r.Class {
	case classNull:
		return nullOperand()
	case classText:
		v.text = func(int) []byte { return r.text }
	case classFloat:
		v.floats = []float64{r.float}
	default:
		like.scale = max(r.Scale, 0)
		integer := filled(cell.Shift(r.exact, like.scale).Num(), 1)
		v.small, v.wide = integer.small, integer.wide
	}

	o := computed(like, label, func(*frame) *values { return v })
	o.origin, o.isDate = o, r.Date
	if r.Single {
		o.bits = 32
	}
	return o
}

// shown returns the result as a report shows a cell, or nil for a null.
func (r result) shown() *string {
	switch {
	case r.isNull:
		return nil
	case r.Class == classText:
		return new(Excerpt(string(r.text)))
	case r.Dim == dimInstant || r.Dim == dimClock:
		return new(r.asTime())
	}

	var number string
	switch {
	case r.Class == classExact:
		number = r.exact.FloatString(max(r.Scale, 0))
	case r.Single:
		number = string(column.AppendFloat(nil, r.float, 32))
	default:
		number = string(column.AppendFloat(nil, r.float, 64))
	}
	if r.Dim != dimDuration {
		return &number
	}
	if size, isNegative := strings.CutPrefix(number, "-"); isNegative {
		return new("-PT" + size + "S")
	}
	return new("PT" + number + "S")
}

func (r result) asTime() string {
	const date, clock = "2006-01-02", "15:04:05.999999999"
	layout := date + "T" + clock
	switch {
	case r.Dim == dimClock:
		layout = clock
	case r.Date:
		layout = date
	case r.Zone != "":
		layout += "Z"
	}
	nanos := cell.Shift(r.exact, 9)
	ticks := new(big.Int).Div(nanos.Num(), nanos.Denom())
	seconds, rest := ticks.DivMod(ticks, big.NewInt(int64(time.Second)), new(big.Int))
	return time.Unix(seconds.Int64(), rest.Int64()).UTC().Format(layout)
}
