package avro

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"basalticred/native/internal/fault"
)

func (s *source) decompress(data []byte) (out []byte, err error) {
	var stream io.Reader = bytes.NewReader(data)
	switch s.codec {
	case "", "null":
		return data, nil
	case "snappy":
		body := data[:max(0, len(data)-4)]
		size, _ := s2.DecodedLen(body)
		s.Env.Run.MustFit("one block", int64(size))
		out, err = s2.Decode(nil, body)
		if err == nil && crc32.ChecksumIEEE(out) != binary.BigEndian.Uint32(data[len(body):]) {
			err = errors.New("it fails its checksum")
		}
		return out, err
	case "deflate":
		stream = flate.NewReader(stream)
	case "bzip2":
		stream = bzip2.NewReader(stream)
	case "xz":
		stream, err = s.Env.Unxz(bufio.NewReader(stream))
	case "zstandard":
		var decoder *zstd.Decoder
		if decoder, err = s.Env.Unzstd(stream); err == nil {
			defer decoder.Close()
		}
		stream = decoder
	default:
		return nil, fault.New(fault.Unreadable,
			"it uses the codec %q, which is not supported. Write it again with deflate, snappy or zstandard", s.codec)
	}
	if err == nil {
		out, err = io.ReadAll(io.LimitReader(stream, s.Env.Run.Limit()/4+1))
		s.Env.Run.MustFit("one block", 4*int64(len(out)))
	}
	return out, err
}
