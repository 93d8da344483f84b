package catalog

import (
	"encoding/json"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"basalticred/native/internal/fault"
)

// The map's columns. The oldest maps end after colStats, and the next after colLocators. The rest are our own,
// and only the map of an object store has the last.
const (
	colRel = iota
	colSize
	colMtime
	colRows
	colStats
	colFirstRow
	colLocators
	colHash
	colReader
	colCheck
	colETag
	columnCount
)

var mapFields = []arrow.Field{
	{Name: "rel_path", Type: arrow.BinaryTypes.String},
	{Name: "size_bytes", Type: arrow.PrimitiveTypes.Uint64},
	{Name: "mtime_ms", Type: arrow.PrimitiveTypes.Int64},
	{Name: "total_rows", Type: arrow.PrimitiveTypes.Uint64},
	{Name: "stats_json", Type: arrow.BinaryTypes.String},
	{Name: "first_global_row", Type: arrow.PrimitiveTypes.Uint64},
	{Name: "row_groups_json", Type: arrow.BinaryTypes.String},
	{Name: "content_hash", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "reader_json", Type: arrow.BinaryTypes.String, Nullable: true},
	{Name: "entry_crc32c", Type: arrow.PrimitiveTypes.Uint32, Nullable: true},
	{Name: "etag", Type: arrow.BinaryTypes.String, Nullable: true},
}

// The newest format that is understood, and the one that is written.
const mapVersion, mapSchema = 1, 3

// Keys of the schema's metadata.
const (
	versionKey      = "bazan.version"
	schemaKey       = "bazan.map_schema"
	strideKey       = "bazan.checkpoint_stride_rows"
	fingerprintKey  = "bazan.fingerprint"
	statsColumnsKey = "bazan.stats_columns"
	readOptionsKey  = "basaltic_red.read_options"
)

func (o Options) metadata() arrow.Metadata {
	var keys, values []string
	add := func(key, value string) {
		keys = append(keys, key)
		values = append(values, value)
	}
	add("bazan.kind", "lake_map")
	add(versionKey, strconv.Itoa(mapVersion))
	add("bazan.payload", "arrow_ipc")
	add(schemaKey, strconv.Itoa(mapSchema))
	add(strideKey, strconv.FormatInt(o.Stride, 10))
	add(fingerprintKey, o.Fingerprint)
	add(statsColumnsKey, toJSON(o.StatsColumns))
	if read := toJSON(o.Read); read != "{}" {
		add(readOptionsKey, read)
	}
	return arrow.NewMetadata(keys, values)
}

// optionsOf checks that a schema is a map's, and returns its options.
func optionsOf(schema *arrow.Schema) (Options, error) {
	o, metadata := defaultOptions, schema.Metadata().ToMap()
	for key, newest := range map[string]int{versionKey: mapVersion, schemaKey: mapSchema} {
		if n, _ := strconv.Atoi(metadata[key]); n > newest {
			return o, fault.New(fault.Mismatch, "it is a map of a newer format (%s is %d). Upgrade basaltic-red, "+
				"or replace it with create_map", key, n)
		}
	}

	sound := schema.NumFields() > colStats
	for i, field := range mapFields[:min(schema.NumFields(), colReader)] {
		sound = sound && schema.Field(i).Name == field.Name && arrow.TypeEqual(schema.Field(i).Type, field.Type)
	}
	inJSON := map[string]any{strideKey: &o.Stride, statsColumnsKey: &o.StatsColumns, readOptionsKey: &o.Read}
	for key, into := range inJSON {
		if value, ok := metadata[key]; ok {
			sound = sound && json.Unmarshal([]byte(value), into) == nil
		}
	}
	if fingerprint, ok := metadata[fingerprintKey]; ok || schema.NumFields() > colHash && len(metadata) > 0 {
		o.Fingerprint = fingerprint
	}
	if !sound || o.Stride <= 0 || o.Fingerprint != byMetadata && o.Fingerprint != byBLAKE3 {
		return defaultOptions, fault.Damaged("it does not have the columns and options of a lake map")
	}
	return o, nil
}
