package profile

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/zeebo/xxh3"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/column"
)

// A Family holds the types whose values can be compared with each other.
type Family string

// The families. Of the last two, only the values are counted.
const (
	Numbers   Family = "number"
	Moments   Family = "moment" // dates, and timestamps without a zone
	Instants  Family = "instant"
	Clocks    Family = "clock"
	Durations Family = "duration"
	Booleans  Family = "boolean"
	Texts     Family = "text"
	Binaries  Family = "binary"
	Others    Family = "other"
	Nulls     Family = "null"
)

// A layout says what the keys of a type are.
type layout uint8

const (
	noKeys   layout = iota
	integers        // the stored integer
	floats          // as floatKey makes them
	booleans        // 0 or 1
	wide            // as wideKey makes them, for integers that may not fit in an int64
	texts           // the bytes, as shorten leaves them
)

// A coding turns the values of one type into keys, and back.
type coding struct {
	stored arrow.DataType
	family Family
	layout layout
	isUUID bool
	// A stored integer times factor, over ten to the scale, is the number or the seconds.
	scale  int
	factor int64
}

func codingOf(t arrow.DataType, isUUID bool) coding {
	c := coding{stored: t, layout: integers, isUUID: isUUID, scale: column.Scale(t), factor: 1}
	switch id := t.ID(); {
	case column.IsFloat(t):
		c.family, c.layout = Numbers, floats
	case id == arrow.UINT64 || arrow.IsDecimal(id) && t.(arrow.DecimalType).GetPrecision() > 18:
		c.family, c.layout = Numbers, wide
	case arrow.IsInteger(id) || arrow.IsDecimal(id):
		c.family = Numbers
	case id == arrow.DATE32:
		c.family, c.factor = Moments, cell.SecondsPerDay
	case id == arrow.TIMESTAMP && t.(*arrow.TimestampType).TimeZone != "":
		c.family = Instants
	case id == arrow.TIMESTAMP || id == arrow.DATE64:
		c.family = Moments
	case id == arrow.TIME32 || id == arrow.TIME64:
		c.family = Clocks
	case id == arrow.DURATION:
		c.family = Durations
	case id == arrow.BOOL:
		c.family, c.layout = Booleans, booleans
	case column.IsText(t):
		c.family, c.layout = Texts, texts
	case column.IsBytes(t) || id == arrow.FIXED_SIZE_BINARY:
		c.family, c.layout = Binaries, texts
	case id == arrow.NULL:
		c.family, c.layout = Nulls, noKeys
	default:
		c.family, c.layout = Others, noKeys
	}
	return c
}

// floatKey gives both zeros the same key. x must not be NaN.
func floatKey(x float64) int64 {
	if x < 0 {
		return -int64(math.Float64bits(-x))
	}
	return int64(math.Float64bits(x) &^ (1 << 63))
}

func keyFloat(k int64) float64 {
	return math.Copysign(math.Float64frombits(uint64(max(k, -k))), float64(k))
}

// wideKey turns a stored integer around, and flips any sign bit, so that the order of bytes is that of numbers.
func (c *coding) wideKey(dst, stored []byte) {
	copy(dst, stored)
	slices.Reverse(dst)
	if c.stored.ID() != arrow.UINT64 {
		dst[0] ^= 0x80
	}
}

// array returns a point of a fixed width as an array of one row.
func (c *coding) array(p point) arrow.ArrayData {
	stored := binary.LittleEndian.AppendUint64(make([]byte, 0, 32), uint64(p.word))
	for len(stored) < column.Width(c.stored) {
		stored = append(stored, byte(p.word>>63))
	}
	if c.layout == wide {
		if stored = []byte(p.text); c.stored.ID() != arrow.UINT64 {
			stored[0] ^= 0x80
		}
		slices.Reverse(stored)
	}
	return array.NewData(c.stored, 1, []*memory.Buffer{nil, memory.NewBufferBytes(stored)}, nil, 0, 0)
}

// Text beyond this many bytes is known by its hash.
const longestText = 200

func shorten(text string) string {
	if len(text) <= longestText {
		return text
	}
	return fmt.Sprintf("%s%016x", text[:longestText], xxh3.HashString(text))
}

// hashWord is equal for equal values, also of other types of the family.
func (c *coding) hashWord(k int64) uint64 {
	switch {
	case c.layout == floats:
		return hashFloat(keyFloat(k))
	case c.family != Numbers:
		return mix(uint64(k * c.factor * int64(cell.PowersOfTen[9-c.scale]))) // It does no harm to overflow.
	case c.scale <= 0 || c.scale > 18:
		return mix(uint64(k))
	}
	if unit := int64(cell.PowersOfTen[c.scale]); k%unit == 0 {
		return mix(uint64(k / unit))
	} else if max(k, -k) < 1e15 { // No other has the same float.
		return hashFloat(float64(k) / float64(unit))
	}
	return mix(uint64(k))
}

func hashFloat(x float64) uint64 {
	if math.Abs(x) < 1<<63 && x == float64(int64(x)) {
		return mix(uint64(int64(x)))
	}
	return mix(math.Float64bits(x))
}

// hashText is hashWord for the keys that are strings.
func (c *coding) hashText(k string) uint64 {
	if c.layout == texts {
		return xxh3.HashString(k)
	}
	word := int64(binary.BigEndian.Uint64([]byte(k[len(k)-8:])))
	fits := word >= 0
	if len(k) > 8 {
		sign := byte(word >> 63)
		fits = k[0]^0x80 == sign
		for i := 1; i < len(k)-8; i++ {
			fits = fits && k[i] == sign
		}
	}
	if fits {
		return c.hashWord(word)
	}
	return xxh3.HashString(k)
}

// exact returns the number or the seconds of a point that is not a float.
func (c *coding) exact(p point) *big.Rat {
	n := column.BigInt(c.array(p), 0)
	return cell.Shift(new(big.Rat).SetInt(n.Mul(n, big.NewInt(c.factor))), -c.scale)
}

// near returns about the number or the seconds of a point, and 0 for text.
func (c *coding) near(p point) float64 {
	switch {
	case c.layout == texts:
		return 0
	case c.layout == floats:
		return keyFloat(p.word)
	case c.layout == wide || c.scale < 0 || c.scale > 18:
		x, _ := c.exact(p).Float64()
		return x
	}
	unit := int64(cell.PowersOfTen[c.scale])
	if c.family == Numbers && max(p.word, -p.word) < 1<<53 {
		return float64(p.word) / float64(unit)
	}
	return float64(p.word/unit)*float64(c.factor) + float64(p.word%unit)/float64(unit)
}

// render returns a point's value as a report shows it.
func (c *coding) render(p point) string {
	switch {
	case c.layout == booleans:
		return strconv.FormatBool(p.word != 0)
	case c.layout == floats:
		return string(column.AppendFloat(nil, keyFloat(p.word), max(32, 8*column.Width(c.stored))))
	case c.layout != texts:
		return string(column.Render(c.array(p))(nil, 0))
	case c.isUUID:
		return string(cell.AppendUUID(nil, []byte(p.text)))
	case c.family == Texts || utf8.ValidString(p.text):
		return p.text
	}
	return fmt.Sprintf("0x%x", p.text)
}
