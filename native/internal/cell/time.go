package cell

import (
	"math/big"
	"time"
	_ "time/tzdata" // Containers often lack the system's zone files.
)

// SecondsPerDay is the length of a day, which in Arrow never has a leap second.
const SecondsPerDay = 86400

// A Time is a date or a timestamp as it was written.
type Time struct {
	// Seconds count from 1970: in UTC if Zoned, and on the wall clock if not.
	Seconds  int64
	Nanos    int64
	HasClock bool
	Zoned    bool
}

// Ticks returns t in units of which perSecond make a second, if that loses nothing.
func (t Time) Ticks(perSecond int64) (int64, bool) {
	step := 1e9 / perSecond
	limit := (1<<63-1)/perSecond - 1
	return t.Seconds*perSecond + t.Nanos/step, t.Nanos%step == 0 && -limit <= t.Seconds && t.Seconds <= limit
}

// Exact returns t in seconds.
func (t Time) Exact() *big.Rat {
	fraction := big.NewRat(t.Nanos, 1e9)
	return fraction.Add(fraction, new(big.Rat).SetInt64(t.Seconds))
}

// In reads a time without an offset on the wall clock of zone. It fails if the clocks there skipped that time.
// A date alone stands for the first moment of its day, which need not be midnight.
func (t Time) In(zone *time.Location) (Time, bool) {
	if t.Zoned {
		return t, true
	}
	wall := time.Unix(t.Seconds, 0).UTC()
	year, month, day := wall.Date()
	hour, minute, second := wall.Clock()
	local := time.Date(year, month, day, hour, minute, second, 0, zone)

	// Package time moves a skipped time to one side of the gap, where the wall clock shows another.
	_, offset := local.Zone()
	moved := local.Unix() + int64(offset) - t.Seconds
	if start, end := local.ZoneBounds(); moved > 0 {
		local = start
	} else if moved < 0 {
		local = end
	}
	t.Seconds, t.Zoned = local.Unix(), true
	return t, moved == 0 || !t.HasClock
}

// Zone looks up the time zone of an Arrow timestamp, which is a name or an offset.
func Zone(name string) (*time.Location, error) {
	if offset, ok := zoneOffset([]byte(name)); ok {
		return time.FixedZone(name, int(offset)), nil
	}
	return time.LoadLocation(name)
}

// two reads two digits at i, or gives a number too large for any field of a date.
func two(text []byte, i int) int {
	if i+1 >= len(text) || !isDigit(text[i]) || !isDigit(text[i+1]) {
		return 1 << 20
	}
	return int(text[i]-'0')*10 + int(text[i+1]-'0')
}

var daysBefore = [13]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// Days returns the number of days from 1970 to a date, if there is such a date.
func Days(year, month, day int) (int64, bool) {
	if uint(year) > 9999 || uint(month-1) > 11 || day < 1 {
		return 0, false
	}
	start, end := daysBefore[month-1], daysBefore[month]
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) && month >= 2 {
		end++
		if month > 2 {
			start++
		}
	}
	y := uint(year + 399) // A whole cycle is added, to keep the divisions unsigned.
	const to1970 = 719162 + 146097
	return int64(y*365+y/4-y/100+y/400) - to1970 + int64(start+day-1), start+day <= end
}

// ISO reads an ISO 8601 date or timestamp. A space may stand for the T.
func ISO(text []byte) (Time, bool) {
	if len(text) < 10 || text[4] != '-' || text[7] != '-' {
		return Time{}, false
	}
	days, ok := Days(two(text, 0)*100+two(text, 2), two(text, 5), two(text, 8))
	if !ok || len(text) == 10 {
		return Time{Seconds: days * SecondsPerDay}, ok
	}
	if text[10] != 'T' && text[10] != ' ' {
		return Time{}, false
	}
	t, ok := Clock(text[11:])
	t.Seconds += days * SecondsPerDay
	return t, ok
}

// Clock reads a time of day, HH:MM with optional seconds, fraction and offset.
func Clock(text []byte) (Time, bool) {
	hour := two(text, 0)
	minute := two(text, 3)
	second := 0
	if hour > 23 || minute > 59 || text[2] != ':' {
		return Time{}, false
	}
	t := Time{HasClock: true}
	text = text[5:]
	if len(text) > 0 && text[0] == ':' {
		second = two(text, 1)
		if second > 59 {
			return Time{}, false
		}
		text = text[3:]
		if len(text) > 1 && (text[0] == '.' || text[0] == ',') && isDigit(text[1]) {
			text = text[1:]
			for step := int64(1e8); step > 0 && len(text) > 0 && isDigit(text[0]); step /= 10 {
				t.Nanos, text = t.Nanos+int64(text[0]-'0')*step, text[1:]
			}
		}
	}
	t.Seconds = int64(hour*3600 + minute*60 + second)
	if len(text) == 0 {
		return t, true
	}
	offset, ok := zoneOffset(Trim(text))
	t.Seconds, t.Zoned = t.Seconds-offset, true
	return t, ok
}

func zoneOffset(text []byte) (int64, bool) {
	if name := string(text); name == "Z" || name == "UTC" || name == "GMT" {
		return 0, true
	}
	hours, minutes := two(text, 1), 0
	switch {
	case hours > 23 || text[0] != '+' && text[0] != '-':
		return 0, false
	case len(text) == 5 || len(text) == 6 && text[3] == ':':
		minutes = two(text, len(text)-2)
	case len(text) != 3:
		return 0, false
	}
	offset := int64(hours*3600 + minutes*60)
	if text[0] == '-' {
		offset = -offset
	}
	return offset, minutes <= 59
}

// AppendTime writes a count of ticks since 1970 in the given layout of package time.
func AppendTime(dst []byte, ticks, perSecond int64, layout string) []byte {
	return time.Unix(ticks/perSecond, ticks%perSecond*(1e9/perSecond)).UTC().AppendFormat(dst, layout)
}
