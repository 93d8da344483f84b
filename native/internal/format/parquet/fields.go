package parquet

// The ids of the fields that we read or write, each named after its struct and field in parquet.thrift.

// FileMetaData.
const (
	fileVersion          = 1
	fileSchema           = 2
	fileNumRows          = 3
	fileRowGroups        = 4
	fileKeyValueMetadata = 5
	fileCreatedBy        = 6
	fileColumnOrders     = 7
)

// KeyValue.
const (
	keyValueKey   = 1
	keyValueValue = 2
)

// ColumnOrder, a union.
const columnOrderTypeOrder = 1

// SchemaElement.
const (
	elementType           = 1
	elementTypeLength     = 2
	elementRepetitionType = 3
	elementName           = 4
	elementNumChildren    = 5
	elementConvertedType  = 6
	elementScale          = 7
	elementPrecision      = 8
	elementFieldID        = 9
	elementLogicalType    = 10
)

// DecimalType.
const (
	decimalScale     = 1
	decimalPrecision = 2
)

// IntType.
const (
	intBitWidth = 1
	intIsSigned = 2
)

// TimeType and TimestampType.
const (
	timeIsAdjustedToUTC = 1
	timeUnit            = 2
)

// RowGroup.
const (
	groupColumns             = 1
	groupTotalByteSize       = 2
	groupNumRows             = 3
	groupFileOffset          = 5
	groupTotalCompressedSize = 6
)

// ColumnChunk.
const (
	chunkFilePath          = 1
	chunkFileOffset        = 2
	chunkMetaData          = 3
	chunkOffsetIndexOffset = 4
)

// ColumnMetaData.
const (
	columnType                  = 1
	columnEncodings             = 2
	columnPathInSchema          = 3
	columnCodec                 = 4
	columnNumValues             = 5
	columnTotalUncompressedSize = 6
	columnTotalCompressedSize   = 7
	columnDataPageOffset        = 9
	columnDictionaryPageOffset  = 11
	columnStatistics            = 12
	columnEncodingStats         = 13
)

// PageEncodingStats.
const (
	pagesType     = 1
	pagesEncoding = 2
	pagesCount    = 3
)

// Statistics.
const (
	statsNullCount       = 3
	statsMaxValue        = 5
	statsMinValue        = 6
	statsIsMaxValueExact = 7
	statsIsMinValueExact = 8
	statsNaNCount        = 9
)

// PageHeader.
const (
	headerType                 = 1
	headerUncompressedPageSize = 2
	headerCompressedPageSize   = 3
	headerCRC                  = 4
	headerDataPage             = 5
	headerDictionaryPage       = 7
	headerDataPageV2           = 8
)

// DataPageHeader.
const (
	dataNumValues               = 1
	dataEncoding                = 2
	dataDefinitionLevelEncoding = 3
	dataRepetitionLevelEncoding = 4
)

// DictionaryPageHeader.
const (
	dictionaryNumValues = 1
	dictionaryEncoding  = 2
)

// DataPageHeaderV2.
const (
	dataV2NumValues                  = 1
	dataV2Encoding                   = 4
	dataV2DefinitionLevelsByteLength = 5
	dataV2RepetitionLevelsByteLength = 6
	dataV2IsCompressed               = 7
)
