package msgpack

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/tinylib/msgp/msgp"

	"basalticred/native/internal/format/records"
)

// timestampCode is the only extension that the format defines. msgp gives meanings of its own to 3, 4 and 5.
const timestampCode = -1

// An extension whose first byte is in this range states its length, in one, two or four bytes.
const ext8, ext32 = 0xc7, 0xc9

// extension reads a timestamp as text, which it appends to scratch, and any other extension as its bytes.
func extension(scratch, data []byte) (kind records.Kind, text, rest []byte, err error) {
	if rest, err = msgp.Skip(data); err != nil {
		return records.Null, nil, nil, err
	}
	codeAt := 1
	if data[0] >= ext8 && data[0] <= ext32 {
		codeAt += 1 << (data[0] - ext8)
	}
	payload := data[codeAt+1 : len(data)-len(rest)]
	if int8(data[codeAt]) != timestampCode {
		return records.Binary, payload, rest, nil
	}
	moment, err := timestamp(payload)
	return records.String, moment.UTC().AppendFormat(scratch, time.RFC3339Nano), rest, err
}

func timestamp(payload []byte) (time.Time, error) {
	var seconds, nanos uint64
	switch len(payload) {
	case 4:
		seconds = uint64(binary.BigEndian.Uint32(payload))
	case 8:
		both := binary.BigEndian.Uint64(payload)
		nanos, seconds = both>>34, both&(1<<34-1)
	case 12:
		nanos, seconds = uint64(binary.BigEndian.Uint32(payload)), binary.BigEndian.Uint64(payload[4:])
	default:
		return time.Time{}, errors.New("a timestamp has the wrong length")
	}
	if nanos >= 1e9 {
		return time.Time{}, errors.New("a timestamp has more than a second of nanoseconds")
	}
	return time.Unix(int64(seconds), int64(nanos)), nil
}
