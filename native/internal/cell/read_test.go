package cell

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

var outcomeNames = map[Outcome]string{
	Missing: "null", Unreadable: "unreadable", UnclearMark: "mark?", UnclearOrder: "order?", UnclearScale: "scale?",
}

// checkCells compares each cell's value, or else the name of its outcome, with what is wanted.
func checkCells(t *testing.T, read func(text []byte) (string, Outcome), cells map[string]string) {
	t.Helper()
	for text, want := range cells {
		got, outcome := read([]byte(text))
		if !outcome.OK() {
			got = outcomeNames[outcome]
		}
		if got != want {
			t.Errorf("%q is read as %s, want %s", text, got, want)
		}
	}
}

func numbersIn(l Locale) func([]byte) (string, Outcome) {
	return func(text []byte) (string, Outcome) {
		n, outcome := l.ReadNumber(text, new([64]byte))
		return string(n.Plain), outcome
	}
}

func show(t Time) string {
	text := time.Unix(t.Seconds, t.Nanos).UTC().Format("2006-01-02 15:04:05.999999999")
	text = strings.TrimPrefix(text, "1970-01-01 ")
	if !t.HasClock {
		text = strings.TrimSuffix(text, " 00:00:00")
	}
	if t.Zoned {
		text += "Z"
	}
	return text
}

func times(read func([]byte) (Time, Outcome)) func([]byte) (string, Outcome) {
	return func(text []byte) (string, Outcome) {
		t, outcome := read(text)
		return show(t), outcome
	}
}

func TestReadNumber(t *testing.T) {
	checkCells(t, numbersIn(Locale{}), map[string]string{
		" -1.5 ": "-1.5", "1.234": "1.234", "N/A": "null", "": "null", "1,234.5": "1234.5", "1 234": "1234",
		"12,34,567.5": "1234567.5", "(1.50)": "-1.50", "\u22123": "-3",
		"$4.20": "4.20", "-$1.00": "-1.00", "$-1.00": "-1.00", "($1)": "-1", "$ (1.00)": "-1.00", "+$.5": ".5",
		"$1,350": "1350", "4,20\u00a0€": "4.20", "-1.234,50 €": "-1234.50", "R$ 4,20": "4.20", "€1.234.567": "1234567",

		"1,234": "mark?", "12,5": "mark?", "1.234,5": "mark?", "€1,234": "mark?", "$1.234": "mark?",
		"12%": "scale?", "-1,5 %": "scale?",

		"(1)": "unreadable", "1-": "unreadable", "-$-1": "unreadable", "$inf": "unreadable", "5$5": "unreadable",
		"$5%": "unreadable", "1,2,3": "unreadable", "10.100.100.100": "unreadable", "1,23,45": "unreadable",
		"ABC$5": "unreadable", "50¢": "unreadable", "%": "unreadable", "top 5%": "unreadable",
	})
	checkCells(t, numbersIn(Locale{Comma: true, Groups: ".", Percent: "fraction"}), map[string]string{
		"1.234": "1234", "1.234 €": "1234", "12,5 %": "12.5e-2", "(3%)": "-3e-2", "1.5": "unreadable",
		"nan%": "unreadable", "1e3%": "unreadable",
	})
	checkCells(t, numbersIn(Locale{Given: true, Percent: "points", Nulls: []string{"-1"}}), map[string]string{
		"12.5%": "12.5", "1,234": "unreadable", "-1": "null", "NA": "unreadable",
	})
}

func TestReadBool(t *testing.T) {
	boolsIn := func(l Locale) func([]byte) (string, Outcome) {
		return func(text []byte) (string, Outcome) {
			value, outcome := l.ReadBool(text)
			return fmt.Sprint(value), outcome
		}
	}
	checkCells(t, boolsIn(Locale{}), map[string]string{
		"t": "true", "F": "false", " Yes": "true", "n": "false", "1": "true", "OFF": "false", "NA": "null",
		"2": "unreadable",
	})
	checkCells(t, boolsIn(Locale{Trues: []string{"no"}}), map[string]string{
		"no": "true", "n": "false", "y": "unreadable", "TRUE": "true",
	})
}

func TestReadTime(t *testing.T) {
	checkCells(t, times((&Locale{}).ReadTime), map[string]string{
		"20250314": "2025-03-14", "20250314T101500Z": "2025-03-14 10:15:00Z", "20250314101500": "2025-03-14 10:15:00",
		"13/04/2025": "2025-04-13", "4/13/2025 1:05 PM": "2025-04-13 13:05:00", "04.04.2025": "2025-04-04",
		"03/04/2025": "order?", "13/04/25": "order?",
		"20250230": "unreadable", "14032025": "unreadable", "2025031": "unreadable", "March 2014": "unreadable",
		"2025-01-14 23:00:00 PST": "unreadable", "13/13/2025": "unreadable",
	})
	checkCells(t, times((&Locale{Order: "dmy", ShortYears: true}).ReadTime), map[string]string{
		"03/04/25": "2025-04-03", "14032025": "2025-03-14", "20250314": "2025-03-14", "04/13/2025": "unreadable",
	})
	checkCells(t, times((&Locale{Formats: []string{"%Y-%d-%m", "%Hh%M"}}).ReadTime), map[string]string{
		"2025-03-04": "2025-04-03", "3 Apr 2025": "2025-04-03", "13/04/2025": "unreadable", "9h30": "unreadable",
	})
}

func TestReadClockAndDuration(t *testing.T) {
	l := &Locale{Formats: []string{"%Hh%M"}}
	checkCells(t, times(l.ReadClock), map[string]string{
		"9:05": "09:05:00", "2:30 PM": "14:30:00", "12:00:01am": "00:00:01", "2 pm": "14:00:00", "9h30": "09:30:00",
		"2:30\u202fPM": "14:30:00", "13:00 PM": "unreadable", "24:00": "unreadable", "09:05Z": "unreadable",
		"9": "unreadable",
	})
	checkCells(t, times(l.ReadDuration), map[string]string{
		"9:05": "09:05:00", "36:00:01.5": "1970-01-02 12:00:01.5", "-0:30": "1969-12-31 23:30:00", "PT90M": "01:30:00",
		"1:60": "unreadable", "90": "unreadable",
	})
}

func TestPatterns(t *testing.T) {
	for _, c := range [][3]string{
		{"%d-%b-%y %I.%M.%S.%f %p", "28-JAN-19 09.00.00.000000001 AM", "2019-01-28 09:00:00.000000001"},
		{"%d-%b-%y %I.%M.%S.%f %p", "16-MAR-69 12.00.00.5 pm", "1969-03-16 12:00:00.5"},
		{"%B %Y", "March  2014", "2014-03-01"},
		{"%a, %e %h %Y %T %z", "Tue, 3 Jun 2025 11:05:30 -0130", "2025-06-03 12:35:30Z"},
		{"%F %R %Z", "2025-06-03 11:05 UTC", "2025-06-03 11:05:00Z"},
		{"%F %R %z %Z", "2025-06-03 11:05 +0300 +03", "2025-06-03 08:05:00Z"},
		{"%F %R %Z%z", "2025-06-03 11:05 UTC+03:00", "2025-06-03 08:05:00Z"},
		{"%F %R %z %Z", "2025-06-03 11:05 +0300 +04", ""},
		{"%Y年%-m月%-d日", "2025年3月4日", "2025-03-04"},
		{"%Y%j", "2024366", "2024-12-31"},
		{"100%% %Y", "100% 2025", "2025-01-01"},
		{"%%Y%Y", "%Y2025", "2025-01-01"},
		{"%Y%j", "2025366", ""},
		{"%Y%m%d", "2025111", ""},
		{"%d/%m/%Y", "30/02/2025", ""},
		{"%d/%m/%Y", "3/2/25", ""},
		{"%d/%m/%Y", "3/2/2025 ok", ""},
		{"%F %R %Z", "2025-06-03 11:05 PST", ""},
		{"%Y %I%p", "2025 0am", ""},
	} {
		pattern, err := Format(c[0])
		got, ok := (&Locale{Formats: []string{pattern}}).Formatted([]byte(c[1]))
		if err != nil || ok != (c[2] != "") || ok && show(got) != c[2] {
			t.Errorf("%q by %q is %s, %v, %v", c[1], c[0], show(got), ok, err)
		}
	}
	for pattern, want := range map[string]string{
		"%Y-%Q": "unknown directive %Q", "%Y%": "unknown directive", "%Y %é": "unknown directive %é",
		"%d/%m": "needs a year", "yyyy-MM-dd": "needs a year", "%I:%M": "needs both", "%Y-%M-%d": "no month",
		"%F %H:%m": "the month twice", "%F (%j)": "the month twice", "%T %I %p": "the hour twice",
	} {
		if _, err := Format(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Format(%q) gives %v", pattern, err)
		}
	}
}

func TestSkippedLocalTimes(t *testing.T) {
	for _, c := range [][3]string{
		{"America/New_York", "2025-03-09 01:59:59", "2025-03-09 06:59:59Z"},
		{"America/New_York", "2025-03-09 02:00", ""},
		{"America/New_York", "2025-03-09 03:00", "2025-03-09 07:00:00Z"},
		{"Europe/Berlin", "2025-03-30 02:59:59", ""},
		{"Europe/Berlin", "2025-03-30 02:30+01:00", "2025-03-30 01:30:00Z"},
		{"America/Sao_Paulo", "2018-11-04", "2018-11-04 03:00:00Z"},
		{"Asia/Beirut", "2025-03-30", "2025-03-29 22:00:00Z"},
	} {
		zone, _ := Zone(c[0])
		written, _ := ISO([]byte(c[1]))
		if got, ok := written.In(zone); ok != (c[2] != "") || ok && show(got) != c[2] {
			t.Errorf("%s in %s is %s, %v", c[1], c[0], show(got), ok)
		}
	}
}

func TestUUID(t *testing.T) {
	const usual = "123e4567-e89b-12d3-a456-426614174000"
	checkCells(t, func(text []byte) (string, Outcome) {
		id, outcome := (&Locale{}).ReadUUID(text)
		return string(AppendUUID(nil, id[:])), outcome
	}, map[string]string{
		usual: usual, "{" + strings.ToUpper(usual) + "}": usual, strings.ReplaceAll(usual, "-", ""): usual,
		usual[1:]: "unreadable", usual + "0": "unreadable", "g" + usual[1:]: "unreadable",
	})
}

// FuzzRead checks that no cell or pattern makes a reader panic, and that a number is what its plain form says.
func FuzzRead(f *testing.F) {
	locales := []Locale{
		{Percent: "fraction"},
		{Percent: "points", Comma: true, Groups: "." + OtherGroupMarks, Order: "dmy", ShortYears: true},
		{Given: true, Groups: ",", Order: "ymd", Trues: []string{"ja"}, Nulls: []string{"-"}},
	}
	for i, text := range []string{
		"($1,234.50)", "1.234,5 %", "12,34,567", "20250314T1015", "3.4.25 2 pm", "PT1H30M", "36:00:01.5",
		"{123e4567-e89b-12d3-a456-426614174000}",
	} {
		f.Add([]byte(text), []string{"%d-%b-%y %I.%M %p %z", "%Y%m%dT%H%M"}[i%2], uint8(i))
	}
	f.Fuzz(func(t *testing.T, text []byte, given string, pick uint8) {
		l := locales[int(pick)%len(locales)]
		if pattern, err := Format(given); err == nil {
			l.Formats = []string{pattern}
		}
		l.ReadBool(text)
		l.ReadTime(text)
		l.ReadClock(text)
		l.ReadDuration(text)
		l.ReadUUID(text)
		if n, outcome := l.ReadNumber(text, new([64]byte)); outcome.OK() {
			if value, ok := Float(n.Plain); !ok || value != n.Value && value == value {
				t.Fatalf("%q is read as %v, but its plain form is %q", text, n.Value, n.Plain)
			}
		}
	})
}
