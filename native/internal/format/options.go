package format

// NotWhole ends the message of each error that only Options.Whole makes one.
const NotWhole = "Publishing it would let in only a part of it"

// Options override what readers would guess. They mirror Python's ReadOptions.
//
// Maps and stamps store a digest of their JSON, so a field that is unset must be left out of it.
type Options struct {
	// Format is the extension that every file is read as, whatever its name.
	Format string `json:"format,omitempty"`

	Delimiter string `json:"delimiter,omitempty"`
	// Quote is one character, or empty if quotes are text like any other.
	Quote *string `json:"quote,omitempty"`
	// Escape is the character that takes away the meaning of the next one.
	Escape    string `json:"escape,omitempty"`
	HasHeader *bool  `json:"has_header,omitempty"`
	SkipRows  *int   `json:"skip_rows,omitempty"`
	Encoding  string `json:"encoding,omitempty"`

	Decimal   string  `json:"decimal,omitempty"`
	Thousands *string `json:"thousands,omitempty"`
	// Percent is "fraction" if 12% is 0.12, and "points" if it is 12.
	Percent   string `json:"percent,omitempty"`
	DateOrder string `json:"date_order,omitempty"`
	// DateFormats are patterns as for strptime.
	DateFormats []string `json:"date_formats,omitzero"`
	TrueValues  []string `json:"true_values,omitzero"`
	FalseValues []string `json:"false_values,omitzero"`
	NullValues  []string `json:"null_values,omitzero"`

	SheetName string `json:"sheet_name,omitempty"`
	// SheetIndex is nil unless the user has picked a sheet by its position.
	SheetIndex *int `json:"sheet_index,omitempty"`
	// TrashBadLines makes a malformed line a flawed row, and not an error.
	TrashBadLines bool `json:"trash_bad_lines,omitempty"`
	// Whole makes it an error if a file seems to be cut off, or has data in a sheet that is not read.
	Whole bool `json:"whole,omitempty"`
	// BadRowTolerance is the share of rows that may be flawed before a report fails. No reader looks at it.
	BadRowTolerance *float64 `json:"bad_row_tolerance,omitempty"`
	// ColumnTypes is an Arrow schema in IPC form. With OneType, its only field's type is for every column.
	ColumnTypes []byte `json:"column_types,omitempty"`
	OneType     bool   `json:"one_type,omitempty"`
}
