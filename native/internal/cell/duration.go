package cell

import (
	"bytes"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"sync"
)

var (
	isoDuration = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(
			strings.ReplaceAll(`^p(?:(#)w)?(?:(#)d)?(?:t(?:(#)h)?(?:(#)m)?(?:(#)s)?)?$`, "#", `\d+(?:\.\d+)?`))
	})
	durationTerm = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*([a-z]+)`)
	})
)

// nanosPer lists only units of a fixed length, which months and years are not.
var nanosPer = map[string]int64{
	"week": 604800e9, "day": 86400e9, "d": 86400e9, "hour": 3600e9, "h": 3600e9,
	"minute": 60e9, "min": 60e9, "second": 1e9, "sec": 1e9, "s": 1e9,
	"millisecond": 1e6, "ms": 1e6, "microsecond": 1e3, "us": 1e3, "nanosecond": 1, "ns": 1,
}

// Duration reads "PT1H30M", "1 hour 30 minutes" or "01:30:00", and returns seconds.
func Duration(text string) (*big.Rat, bool) {
	text, negative := strings.CutPrefix(strings.ToLower(strings.TrimSpace(text)), "-")
	if parts := isoDuration().FindStringSubmatch(text); parts != nil {
		text = ""
		for i, unit := range []string{"week", "day", "hour", "minute", "second"} {
			if amount := parts[i+1]; amount != "" {
				text += fmt.Sprint(amount, unit)
			}
		}
	}
	total := new(big.Rat)
	for {
		if clock, ok := Clock(Trim([]byte(text))); ok && !clock.Zoned {
			total.Add(total, clock.Exact())
			break
		}
		term := durationTerm().FindStringSubmatch(text)
		if term == nil {
			return nil, false
		}
		nanos, known := nanosPer[term[2]]
		if !known {
			nanos, known = nanosPer[strings.TrimSuffix(term[2], "s")]
		}
		amount, ok := Exact(term[1])
		if !known || !ok {
			return nil, false
		}
		total.Add(total, amount.Mul(amount, big.NewRat(nanos, 1e9)))
		text = text[len(term[0]):]
		if text == "" {
			break
		}
	}
	if negative {
		total.Neg(total)
	}
	return total, true
}

// Microseconds reads a duration, if 64 bits of microseconds hold it exactly.
func Microseconds(text []byte) (int64, bool) {
	seconds, ok := Duration(string(text))
	if !ok {
		return 0, false
	}
	micros := Shift(seconds, 6)
	return micros.Num().Int64(), micros.IsInt() && micros.Num().IsInt64()
}

// elapsed reads a duration in whole nanoseconds. Its hours may have any number of digits, as in 9:05 or 36:00:00.
func elapsed(text []byte) (Time, bool) {
	if hours, rest, ok := bytes.Cut(text, []byte(":")); ok && len(hours) < 10 && IsInteger(hours) {
		text = fmt.Appendf(nil, "%sh 00:%s", hours, rest)
	}
	seconds, ok := Duration(string(text))
	if !ok {
		return Time{}, false
	}
	nanos := Shift(seconds, 9)
	whole, rest := new(big.Int).DivMod(nanos.Num(), big.NewInt(1e9), new(big.Int))
	return Time{Seconds: whole.Int64(), Nanos: rest.Int64()}, nanos.IsInt() && whole.IsInt64()
}
