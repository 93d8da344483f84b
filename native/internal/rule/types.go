package rule

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"basalticred/native/internal/cell"
)

// The types that CAST takes, by their names in SQL and in Arrow.

// A castType is the type of a cast's result.
type castType struct {
	operand
	// limits are those of a number's integers.
	limits interval
	// keepsZone is set for a timestamp with a zone that is not named.
	keepsZone bool
	isDecimal bool
}

var typeAliases = map[string]string{
	"boolean": "bool",
	"tinyint": "int8", "smallint": "int16", "int": "int32", "integer": "int32", "bigint": "int64", "hugeint": "int128",
	"utinyint": "uint8", "usmallint": "uint16", "uinteger": "uint32", "ubigint": "uint64", "uhugeint": "uint128",
	"halffloat": "float16", "float": "float32", "real": "float32", "float4": "float32",
	"double": "float64", "double precision": "float64", "float8": "float64",
	"decimal": "decimal(18,3)", "numeric": "decimal(18,3)",
	"text": "string", "varchar": "string", "utf8": "string", "large_string": "string", "large_utf8": "string",
	"string_view": "string",
	"date32":      "date", "date32[day]": "date", "date64": "date", "date64[ms]": "date",
	"time": "time64[us]", "interval": "duration[us]", "duration": "duration[us]",
	"timestamp": "timestamp[us]", "datetime": "timestamp[us]", "timestamp without time zone": "timestamp[us]",
	"timestamp_s": "timestamp[s]", "timestamp_ms": "timestamp[ms]", "timestamp_ns": "timestamp[ns]",
	"timestamp with time zone": "timestamptz",
}

var (
	integerName = regexp.MustCompile(`^(u?)int(8|16|32|64|128)$`)
	floatName   = regexp.MustCompile(`^float(16|32|64)$`)
	decimalName = regexp.MustCompile(`^(?:numeric|decimal(?:32|64|128|256)?) ?\( ?(\d\d?) ?(?:, ?(\d\d?) ?)?\)$`)
	varcharName = regexp.MustCompile(`^varchar ?\( ?\d+ ?\)$`) // As in DuckDB, the length means nothing.
	timeName    = regexp.MustCompile(`(?i)^(timestamp|time32|time64|duration)\[(s|ms|us|ns)(?:, ?tz=([^\]]+))?\]$`)
)

// parseType reads the name of a type.
func parseType(written string, pos int) castType {
	spaced := strings.Join(strings.Fields(written), " ")
	name := strings.ToLower(spaced)
	if alias, ok := typeAliases[name]; ok {
		name, spaced = alias, alias
	}

	if parts := integerName.FindStringSubmatch(name); parts != nil {
		return integerCast(parts[1] == "u", atoi(parts[2]))
	}
	if parts := floatName.FindStringSubmatch(name); parts != nil {
		return castType{operand: floatType(atoi(parts[1]))}
	}
	if parts := decimalName.FindStringSubmatch(name); parts != nil {
		return decimalCast(atoi(parts[1]), atoi(parts[2]), pos)
	}
	if parts := timeName.FindStringSubmatch(spaced); parts != nil {
		return timeCast(strings.ToLower(parts[1]), strings.ToLower(parts[2]), parts[3], pos)
	}
	switch {
	case name == "bool":
		return castType{operand: operand{class: classBool}}
	case name == "string" || varcharName.MatchString(name):
		return castType{operand: operand{class: classText}}
	case name == "uuid":
		return castType{operand: operand{class: classText, uuid: true}}
	case name == "date":
		return castType{operand: operand{class: classExact, dim: dimInstant, isDate: true}}
	case name == "timestamptz":
		return castType{operand: operand{class: classExact, dim: dimInstant, scale: 6, zone: "UTC"}, keepsZone: true}
	}
	fail(pos, "there is no type %q. Write one such as bigint, double, decimal(10,2), text, boolean, date, time, "+
		"timestamp, timestamptz, interval or uuid", shorten(written, 60))
	return castType{}
}

// atoi reads digits that a pattern has matched. None are 0.
func atoi(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func integerCast(unsigned bool, bits int) castType {
	one := big.NewInt(1)
	low, end := new(big.Int), new(big.Int).Lsh(one, uint(bits))
	if !unsigned {
		low.Neg(end.Rsh(end, 1))
	}
	like := operand{class: classExact, dim: dimNumber, bounded: bits <= 64, unsigned: unsigned && bits == 64}
	return castType{operand: like, limits: interval{low, end.Sub(end, one)}}
}

func decimalCast(precision, scale, pos int) castType {
	if precision < 1 || precision > 76 || scale > precision {
		fail(pos, "a decimal has 1 to 76 digits, and no more places than digits")
	}
	high := new(big.Int).Sub(cell.Pow10(precision), big.NewInt(1))
	like := operand{class: classExact, dim: dimNumber, scale: scale}
	return castType{operand: like, limits: interval{new(big.Int).Neg(high), high}, isDecimal: true}
}

func timeCast(kind, unit, zone string, pos int) castType {
	like := operand{class: classExact, dim: dimClock, scale: map[string]int{"ms": 3, "us": 6, "ns": 9}[unit]}
	switch {
	case kind == "timestamp":
		zoneNamed(zone, pos)
		like.dim, like.zone = dimInstant, zone
	case zone != "":
		fail(pos, "only a timestamp has a time zone")
	case kind == "duration":
		like.dim = dimDuration
	}
	return castType{operand: like}
}
