package parquet

// The constants of parquet.thrift.

const magic, encryptedMagic = "PAR1", "PARE"

type physical int

const (
	typeBoolean physical = iota
	typeInt32
	typeInt64
	typeInt96
	typeFloat
	typeDouble
	typeByteArray
	typeFixed
	typeGroup physical = -1
)

// Repetitions.
const (
	required = iota
	optional
	repeated
)

// Encodings.
const (
	encodingPlain           = 0
	encodingPlainDictionary = 2
	encodingRLE             = 3
	encodingBitPacked       = 4
	encodingDelta           = 5
	encodingDeltaLength     = 6
	encodingDeltaBytes      = 7
	encodingDictionary      = 8
	encodingStreamSplit     = 9
)

// Page types.
const (
	pageData       = 0
	pageDictionary = 2
	pageDataV2     = 3
)

// Logical types, by their field number in the union.
const (
	logicalString    = 1
	logicalMap       = 2
	logicalList      = 3
	logicalEnum      = 4
	logicalDecimal   = 5
	logicalDate      = 6
	logicalTime      = 7
	logicalTimestamp = 8
	logicalInterval  = 9 // The number is only reserved: it is written as a converted type alone.
	logicalInteger   = 10
	logicalNull      = 11
	logicalJSON      = 12
	logicalBSON      = 13
	logicalUUID      = 14
	logicalFloat16   = 15
	logicalVariant   = 16 // Geometry, geography and whatever is added later follow.
)

// Time units, numbered as Arrow's are.
const (
	millis = 1
	micros = 2
)

// A logical type says what the stored values mean. Its zero value is none.
type logical struct {
	kind             int
	unit             int  // of times
	utc              bool // of times
	bits             int  // of integers
	signed           bool // of integers
	precision, scale int  // of decimals
	// raw is the struct, in Thrift, of a kind from logicalVariant on. We pass those on without knowing them.
	raw string
}

// convertedTypes gives the logical type for each of the older converted types.
var convertedTypes = []logical{
	0: {kind: logicalString}, 1: {kind: logicalMap}, 2: {kind: logicalMap}, 3: {kind: logicalList},
	4: {kind: logicalEnum}, 5: {kind: logicalDecimal}, 6: {kind: logicalDate},
	7: {kind: logicalTime, unit: millis, utc: true}, 8: {kind: logicalTime, unit: micros, utc: true},
	9: {kind: logicalTimestamp, unit: millis, utc: true}, 10: {kind: logicalTimestamp, unit: micros, utc: true},
	11: {kind: logicalInteger, bits: 8}, 12: {kind: logicalInteger, bits: 16},
	13: {kind: logicalInteger, bits: 32}, 14: {kind: logicalInteger, bits: 64},
	15: {kind: logicalInteger, bits: 8, signed: true}, 16: {kind: logicalInteger, bits: 16, signed: true},
	17: {kind: logicalInteger, bits: 32, signed: true}, 18: {kind: logicalInteger, bits: 64, signed: true},
	19: {kind: logicalJSON}, 20: {kind: logicalBSON}, 21: {kind: logicalInterval},
}

// An element is a node of the schema, which is stored depth first.
type element struct {
	name       string
	physical   physical
	length     int // of typeFixed
	repetition int
	children   int
	logical    logical
	fieldID    int // negative if there is none
}

// width returns the bytes per stored value, and 0 for booleans and byte arrays.
func (e *element) width() int {
	switch e.physical {
	case typeInt32, typeFloat:
		return 4
	case typeInt64, typeDouble:
		return 8
	case typeInt96:
		return 12
	case typeFixed:
		return e.length
	}
	return 0
}

// isOpaque reports whether the element's bytes mean something that we do not know, and so have no order.
func (e *element) isOpaque() bool {
	return e.physical == typeInt96 || e.logical.kind == logicalInterval || e.logical.kind >= logicalVariant
}

// A chunkMeta describes one column of one row group.
type chunkMeta struct {
	codec         int
	values        int64
	size, rawSize int64
	start         int64 // of its first page
	stats         statistics
	pageIndexed   bool
}

// statistics hold plain-encoded bounds, which are nil where they are absent.
type statistics struct {
	min, max []byte
	nulls    int64 // negative if unknown
	// exact is set if the writer says that the bounds occur among the values, and inexact if it says not.
	exact, inexact bool
}

type rowGroup struct {
	rows    int64
	columns []chunkMeta
}
