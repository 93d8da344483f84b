package rule

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// listTable has a column of every kind that a list can be compared with.
func listTable(t *testing.T) (tb table) {
	for line := range strings.Lines(`n | int | [0, 1, 7, null, 9007199254740993, -3]
u | uint | [0, 18446744073709551615, 7, null, 1, 2]
f | float | [-0.0, 0.1, "NaN", null, 9007199254740992, "Inf"]
g | float32 | [0.1, 0.5, 7, null, 16777216, 1]
d | decimal | ["0.10", "7.00", "9007199254740993.00", null, "123456789012345678901234.50", "0.50"]
s | text | ["007", "0.1", "0.10000000000000000001", null, "9007199254740993", "JFK"]
w | text | ["yes", "no", "1e999", "NA", "2025-01-02", "08:30"]
strays | text | ["2 Jan 2025", "2025-01-03", "soon", null, "20250104", "2025-01-02 08:30"] | {"holds": "dates"}
compact | int | [20250102, 20250103, 7, null, 20251399, 1] | {"holds": "dates"}
day | date | ["2025-01-02", "2025-01-03", "1970-01-01", null, "2025-01-04", "2025-01-05"]
at | new-york | ["2025-01-02T05:00:00Z", "2025-01-02T13:30:00Z", 0, null, 1, 2]
clock | time | ["08:30:00", "00:00:00", "23:59:59", null, "08:30:01", "09:00:00"]
span | seconds | [3600, 0, 60, null, 30600, 1]
flag | bool | [true, false, true, null, false, true]
id | uuid | ["AAAAAAAAAAAAAAAAAAAAAA==", "AAAAAAAAAAAAAAAAAAAAAQ==", null, null, null, null]
none | null | [null, null, null, null, null, null]`) {
		tb = append(tb, parseColumn(t, line))
	}
	return tb
}

// A list gives the verdicts, warnings and errors of its plain twin, a comparison for each entry.
func TestListsAgainstComparisons(t *testing.T) {
	numbers := strings.Fields(`0 1 7 7.0 -3 0.1 0.5 0.10000000000000000001 9007199254740992 9007199254740993 16777217
		18446744073709551615 123456789012345678901234.5 1e999 '7' 1/2 1/10 3+4 0.05*2 9007199254740992/1 1/0`)
	dates := []string{"2025-01-02", "'2025-01-03'", "2025-01-02T08:30", "'2025-01-04'", "1970-01-01",
		"DATE '2025-01-02' + INTERVAL '1 day'"}
	words := strings.Fields(`'JFK' 'soon' '007' 'no' upper('jfk') '2025-01-02' 'NaN' 'inf'`)
	others := strings.Fields(`NULL n s 5 TRUE 'x' 2025-02-30`)
	pools := [][]string{numbers, dates, words, slices.Concat(numbers, dates, words),
		{"08:30", "'23:59:59'", "09:00:00"}, {"PT1H", "INTERVAL '1 minute'", "'08:30:00'"}, {"TRUE"},
		{"FALSE", "0", "'true'", "1 > 2"},
		{"'00000000-0000-0000-0000-000000000001'", "'00000000-0000-0000-0000-00000000000A'"}}

	tb, rng := listTable(t), rand.New(rand.NewPCG(1, 2))
	// The rule's own text differs, and so does the advice on a NULL.
	label := regexp.MustCompile(`rule 0 ".*?…?"[: ]| ~ [^~]*compares with NULL[^~]*the table`)
	subjects := append(tb.Names(), "n + 1", "n / 2", "lower(s)", "trim(s)", "abs(f)", "(n > 0)")
	verdicts := map[string]bool{}
	for _, subject := range subjects {
		for round := range 4 * len(pools) {
			whole := pools[round%len(pools)]
			pool := []string{whole[rng.IntN(len(whole))], whole[rng.IntN(len(whole))], whole[rng.IntN(len(whole))]}
			var entries, comparisons []string
			for i := range []int{3, 3 * minRangeSet}[round%2] {
				entry := "(" + pool[rng.IntN(len(pool))] + ")"
				if i == 2*minRangeSet { // One that only the set has seen.
					entry = "(" + whole[rng.IntN(len(whole))] + ")"
				}
				if i == 2 && rng.IntN(5) == 0 {
					entry = others[rng.IntN(len(others))]
				}
				entries, comparisons = append(entries, entry), append(comparisons, subject+" = "+entry)
			}

			for _, not := range []string{"", "NOT"} {
				list := fmt.Sprintf("%s %s IN (%s)", subject, not, strings.Join(entries, ", "))
				got := label.ReplaceAllString(tb.judge(list, 4, round%3 == 0), "")
				twin := fmt.Sprintf("%s (%s)", not, strings.Join(comparisons, " OR "))
				want := label.ReplaceAllString(tb.judge(twin, 6, false), "")
				if got != want {
					t.Fatalf("%s\n got: %s\nwant: %s", list, got, want)
				}
				verdicts[got] = true
			}
		}
	}
	if len(verdicts) < 100 {
		t.Errorf("only %d different outcomes", len(verdicts))
	}
}

// A folded constant gives the verdicts of the same value in a column.
func TestConstantsAgainstColumns(t *testing.T) {
	tb := append(listTable(t), parseColumn(t, "zero | int | [0, 0, 0, 0, 0, 0]"))
	constants := strings.Fields(`7 0.1 1/10 1/2 9007199254740993 9007199254740993/1 16777217 1e999 -1e30 1/0`)
	for _, subject := range []string{"n", "u", "f", "g", "d", "trim(s)", "n / 1"} {
		for _, constant := range constants {
			for op := range orders {
				got := tb.judge(fmt.Sprintf("(%s + 0 %s %s) IS TRUE", constant, op, subject), 6, false)
				want := tb.judge(fmt.Sprintf("(%s + zero %s %s) IS TRUE", constant, op, subject), 6, false)
				if got != want {
					t.Errorf("%s %s %s passes %s, and not %s", constant, op, subject, got, want)
				}
			}
		}
	}
}
