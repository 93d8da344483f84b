package text

import (
	"encoding/binary"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/kernel"
)

// A quickParser reads up to 64 cells in their commonest form, and returns a bit for each that it
// refuses. See kernel.ParseInts.
type quickParser[T any] func(dst []T, data []byte, bounds []uint32, stride int) (refused uint64)

// quickTimestamps reads YYYY-MM-DD HH:MM:SS with up to six decimals, and works a date out only when it changes.
func quickTimestamps(dst []int64, data []byte, bounds []uint32, stride int) (refused uint64) {
	var date [2]uint64
	var day cell.Time
	dayOK := false
	for i := range dst {
		start := bounds[i*stride] + 1
		text := (*[32]byte)(data[start : start+32 : cap(data)])
		size := bounds[i*stride+1] - start
		if next := [2]uint64{binary.LittleEndian.Uint64(text[:]), binary.LittleEndian.Uint64(text[3:])}; next != date {
			date = next
			day, dayOK = cell.ISO(text[:10])
			dayOK = dayOK && (text[10] == ' ' || text[10] == 'T')
		}
		const colons = 0xff<<40 | 0xff<<16
		clock := binary.LittleEndian.Uint64(text[11:]) ^ 0x30303a30303a3030
		pairs := clock*10 + clock>>8
		hour := pairs & 0xff
		minute := pairs >> 24 & 0xff
		second := pairs >> 48 & 0xff
		ok := dayOK && clock&colons == 0 && kernel.AllDigits(clock) && hour < 24 && minute < 60 && second < 60
		dst[i] = (day.Seconds + int64(hour*3600+minute*60+second)) * 1e6
		if size != 19 {
			fraction := (binary.LittleEndian.Uint64(text[20:]) ^ 0x3030303030303030) & (1<<(8*(size-20)) - 1) << 16
			ok = ok && size-21 < 6 && text[19] == '.' && kernel.AllDigits(fraction)
			dst[i] += int64(kernel.JoinDigits(fraction))
		}
		if !ok {
			refused |= 1 << i
		}
	}
	return refused
}
