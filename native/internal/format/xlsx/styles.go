package xlsx

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"basalticred/native/internal/cell"
)

// A display is what a cell's number format makes of a number.
type display int

const (
	asNumber display = iota
	asDate
	asTimestamp
	asClock
	asElapsed
)

func (w *workbook) readStyles(name string) error {
	type numberFormat struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []numberFormat `xml:"numFmts>numFmt"`
		Cells  []numberFormat `xml:"cellXfs>xf"`
	}
	err := w.decode(name, &styles)
	custom := map[int]display{}
	for _, f := range styles.Custom {
		custom[f.ID] = displayOf(f.Code)
	}
	for _, f := range styles.Cells {
		shown, ok := custom[f.ID]
		if !ok {
			shown = builtInDisplay(f.ID)
		}
		w.styles = append(w.styles, shown)
	}
	return err
}

func builtInDisplay(id int) display {
	switch {
	case id == 46:
		return asElapsed
	case id >= 14 && id <= 17 || id >= 27 && id <= 31 || id == 36 || id >= 50 && id <= 58:
		return asDate
	case id >= 18 && id <= 21 || id >= 32 && id <= 35 || id >= 45 && id <= 47:
		return asClock
	case id == 22:
		return asTimestamp
	}
	return asNumber
}

// decoration matches the parts of a number format that are shown as they are, and colours and locales.
var decoration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]hms][^\]]*\]|\[magenta\]|general`)
})

func displayOf(code string) display {
	code = decoration().ReplaceAllString(strings.ToLower(code), "")
	switch clock := strings.ContainsAny(code, "hs"); {
	case strings.Contains(code, "[h") || strings.Contains(code, "[m") || strings.Contains(code, "[s"):
		return asElapsed
	case clock && strings.ContainsAny(code, "dy"):
		return asTimestamp
	case clock:
		return asClock
	case strings.ContainsAny(code, "dmy"):
		return asDate
	}
	return asNumber
}

// The day after 9999-12-31.
const lastSerial = 2958466

// day is in milliseconds, which is as fine as Excel keeps time.
const day = cell.SecondsPerDay * 1000

// elapsed spells a number of days as an ISO 8601 duration.
func elapsed(days float64) string {
	millis, sign := math.Round(days*day), ""
	if millis < 0 {
		sign = "-"
	}
	return sign + "PT" + strconv.FormatFloat(math.Abs(millis)/1000, 'f', -1, 64) + "S"
}

// moment spells a serial number of days.
func (w *workbook) moment(serial float64, shown display) string {
	millis := int64(math.Round(serial * day))
	if shown == asClock && millis < day {
		return string(cell.AppendTime(nil, millis, 1000, "15:04:05.999"))
	}
	if shown == asClock && serial < 366 { // A sum of times that has passed midnight.
		return elapsed(serial)
	}
	epoch, _ := cell.Days(1899, 12, 30)
	if w.epoch1904 {
		epoch, _ = cell.Days(1904, 1, 1)
	} else if serial < 60 { // Excel counts a 29 February 1900.
		epoch++
	}
	layout := "2006-01-02T15:04:05.999"
	if shown == asDate && millis%day == 0 {
		layout = "2006-01-02"
	}
	return string(cell.AppendTime(nil, epoch*day+millis, 1000, layout))
}
