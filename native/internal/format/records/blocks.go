package records

import (
	"cmp"

	"basalticred/native/internal/format/text"
)

// A BlockDecoder is a Decoder for a format that is cut into text.Blocks.
type BlockDecoder struct {
	Text *text.Stream
	// Cursor returns where a pass starts and how it cuts, given Start's offset.
	Cursor func(offset int64) (text.Cursor, error)
	// Parse fills the tape, whose Text is the block's Data to begin with.
	Parse func(*Tape, *text.Block) error
	// Inspect, unless nil, sees each block in order.
	Inspect func(*text.Block) error

	blocks *text.Blocks
}

// Stream implements Decoder.
func (d *BlockDecoder) Stream() *text.Stream { return d.Text }

// Close implements Decoder.
func (d *BlockDecoder) Close() {
	d.blocks.Close()
	d.Text.Close()
}

// Start implements Decoder.
func (d *BlockDecoder) Start(offset int64, size int) (func() (*Piece, error), error) {
	cursor, err := d.Cursor(offset)
	if err != nil {
		return nil, err
	}
	cursor.Size, cursor.Newline = size, '\n'
	d.blocks.Close()
	d.blocks, err = d.Text.Blocks(cursor)
	return func() (*Piece, error) {
		block, err := d.blocks.Next()
		if block == nil {
			return nil, err
		}
		var failed error
		if d.Inspect != nil {
			failed = d.Inspect(block)
		}
		return &Piece{Bytes: block.Bytes, Size: int64(len(block.Data)), Last: block.Last, Parse: func(t *Tape) error {
			t.Text = block.Data
			err := d.Parse(t, block)
			if !d.Text.Seekable() {
				t.Offsets = nil
			}
			return cmp.Or(err, failed)
		}}, nil
	}, err
}
