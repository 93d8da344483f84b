package parquet

import (
	"encoding/binary"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
)

// Reading this much of the end brings in most footers, and small files whole.
const tailGuess = 64 << 10

// A file is an open Parquet file with its footer.
type file struct {
	format.File
	footer
	tail []byte
}

func openFile(opened format.File) (*file, error) {
	f := &file{File: opened}
	if err := fault.Guard(f.readFooter); err != nil {
		f.freeTail()
		return nil, err
	}
	return f, nil
}

func (f *file) freeTail() { mem.Put(f.tail) }

func (f *file) Close() {
	f.freeTail()
	f.File.Close()
}

func (f *file) readTail(size int64) {
	f.tail = mem.Resize(f.tail, int(size))
	f.MustRead(f.tail, f.Size-size)
}

func (f *file) readFooter() error {
	f.readTail(min(f.Size, tailGuess))
	end := len(f.tail) - 8
	if end >= 4 && string(f.tail[end+4:]) == "PARE" {
		return fault.New(fault.Value, "it is encrypted, which is not supported. Decrypt it first")
	}
	if end < 4 || string(f.tail[end+4:]) != magic {
		return fault.Damaged("it does not end as a Parquet file does")
	}
	size := int64(binary.LittleEndian.Uint32(f.tail[end:]))
	if size > f.Size-12 {
		return fault.Damaged("its footer is longer than the file")
	}
	if size > int64(end) {
		f.Env.MustFit("its footer", 2*size)
		f.readTail(size + 8)
		end = int(size)
	}
	f.footer.decode(&decoder{buf: f.tail[end-int(size) : end], wire: wireStruct})
	var rows int64
	for _, group := range f.groups {
		rows += group.rows
		if group.rows < 0 || group.rows > 1<<48 {
			return fault.Damaged("a row group declares %d rows", group.rows)
		}
	}
	// Early versions of parquet-rs left the total at zero.
	if f.rows != rows && f.rows != 0 {
		return fault.Damaged("it declares %d rows, but its row groups have %d", f.rows, rows)
	}
	f.rows = rows
	return nil
}

// read returns size bytes at offset, with slack after them. They are in the tail, or else in scratch.
func (f *file) read(scratch *[]byte, offset int64, size int) []byte {
	if at := offset - (f.Size - int64(len(f.tail))); at >= 0 && offset+int64(size) <= f.Size {
		return f.tail[at:][:size]
	}
	*scratch = mem.Resize(*scratch, size)
	return f.MustRead(*scratch, offset)
}
