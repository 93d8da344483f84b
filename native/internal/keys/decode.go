package keys

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
)

// A value is one part of a key, as read back from its bytes.
type value struct {
	tag     byte
	integer int64
	float   float64
	text    []byte
}

func cutValue(data []byte) (v value, rest []byte) {
	switch v.tag, rest = data[0], data[1:]; v.tag {
	case tagInteger:
		v.integer, rest = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
	case tagFloat:
		v.float, rest = math.Float64frombits(binary.LittleEndian.Uint64(rest)), rest[8:]
	case tagText, tagFraction:
		v.text, rest = cutSized(rest)
	}
	return v, rest
}

// standing ranks what cannot be compared by value: null and NaN lose to text, and text to numbers.
func (v value) standing() int {
	switch v.tag {
	case tagNull, tagNaN:
		return 0
	case tagText:
		return 1
	}
	return 2
}

func (v value) exact() *big.Rat {
	switch v.tag {
	case tagInteger:
		return big.NewRat(v.integer, 1)
	case tagFloat:
		return shortest(v.float)
	}
	number, _ := new(big.Rat).SetString(string(v.text)) // appendFraction has written it.
	return number
}

// compare orders two values of the same standing.
func (v value) compare(other value) int {
	switch {
	case v.standing() < 2:
		return bytes.Compare(v.text, other.text)
	case v.tag == tagInteger && other.tag == tagInteger:
		return cmp.Compare(v.integer, other.integer)
	case v.tag == tagFloat && other.tag == tagFloat || math.IsInf(v.float, 0) || math.IsInf(other.float, 0):
		return cmp.Compare(v.float, other.float)
	}
	return v.exact().Cmp(other.exact())
}

// compareOrders returns a positive number if the first of two encoded orders wins. direction is 1 if the
// greater does, and -1 if the lesser. A null loses either way.
func compareOrders(first, second []byte, direction int) int {
	for len(first) > 0 {
		var x, y value
		x, first = cutValue(first)
		y, second = cutValue(second)
		if x.standing() != y.standing() {
			return x.standing() - y.standing()
		}
		if sign := x.compare(y); sign != 0 {
			return sign * direction
		}
	}
	return 0
}

// Texts returns the parts of a key that is repeated, given their kinds.
func (r Repeat) Texts(kinds []Kind) (texts []string) {
	rest := r.Key
	if len(rest) == 0 {
		rest = unpack(unmix(r.Hash), len(kinds))
	}
	for i := 0; len(rest) > 0; i++ {
		var v value
		v, rest = cutValue(rest)
		texts = append(texts, v.show(kinds[i]))
	}
	return texts
}

func (v value) show(kind Kind) string {
	switch {
	case kind == UUID:
		return string(cell.AppendUUID(nil, v.text))
	case kind == Text:
		return strings.ToValidUTF8(string(v.text), "\ufffd")
	case kind == Boolean:
		return strconv.FormatBool(v.integer == 1)
	case v.tag == tagFloat:
		return string(column.AppendFloat(nil, v.float, 64))
	}

	number := v.exact()
	seconds, nanos := new(big.Int).DivMod(number.Num(), big.NewInt(1e9), new(big.Int))
	moment := time.Unix(seconds.Int64(), nanos.Int64()).UTC()
	switch {
	case kind == Number || !number.IsInt():
		places, _ := number.FloatPrec()
		return number.FloatString(places)
	case kind == Instant:
		return moment.Format(time.RFC3339Nano)
	case kind == WallClock:
		return strings.TrimSuffix(moment.Format("2006-01-02T15:04:05.999999999"), "T00:00:00")
	case kind == TimeOfDay:
		return moment.Format("15:04:05.999999999")
	}
	inSeconds := cell.Shift(number, -9)
	places, _ := inSeconds.FloatPrec()
	return "PT" + inSeconds.FloatString(places) + "S"
}
