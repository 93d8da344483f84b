package parquet

import (
	"encoding/binary"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/format"
	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
)

// Reading this much of the end brings in most footers, and small files whole.
const tailGuess = 64 << 10

// A file is an open Parquet file with its footer.
type file struct {
	format.File
	footer
	tail []byte
	// fetched is set in the view that one part has of the file.
	fetched *store.Fetched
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
	raw, err := f.footerBytes()
	if err != nil {
		return err
	}
	f.footer.decode(&decoder{buf: raw, wire: wireStruct})
	return f.footer.countRows()
}

// footerBytes reads the tail, and returns the footer within it. A file ends in its footer, the footer's length
// and the magic.
func (f *file) footerBytes() ([]byte, error) {
	const trailer = 4 + len(magic)
	f.readTail(min(f.Size, tailGuess))
	end := len(f.tail) - trailer
	if end >= len(magic) && string(f.tail[end+4:]) == encryptedMagic {
		return nil, fault.New(fault.Value, "it is encrypted, which is not supported. Decrypt it first")
	}
	if end < len(magic) || string(f.tail[end+4:]) != magic {
		return nil, fault.Damaged("it does not end as a Parquet file does")
	}

	size := int(binary.LittleEndian.Uint32(f.tail[end:]))
	if int64(len(magic)+size+trailer) > f.Size {
		return nil, fault.Damaged("its footer is longer than the file")
	}
	if size > end {
		f.Env.Run.MustFit("its footer", 2*int64(size))
		f.readTail(int64(size + trailer))
		end = size
	}
	return f.tail[end-size : end], nil
}

// read returns size bytes at offset, with slack after them. They are in memory already, or else in scratch.
func (f *file) read(scratch *[]byte, offset int64, size int) []byte {
	if at := offset - (f.Size - int64(len(f.tail))); at >= 0 && offset+int64(size) <= f.Size {
		return f.tail[at:][:size]
	}
	if held := f.fetched.From(offset); held != nil && len(held) >= size {
		return held[:size]
	}
	*scratch = mem.Resize(*scratch, size)
	return f.MustRead(*scratch, offset)
}
