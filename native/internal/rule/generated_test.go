package rule

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// Each % in these stands for a value.
var (
	valueShapes = []string{"coalesce(%, %)", "nullif(%, %)", "round(%)", "round(%, %)", "floor(%)", "(% || %)",
		"substr(%, %)", "year(%)", "hour(%)", "date(%)", "(% + %)", "(% - %)", "(% / %)", "abs(%)", "trim(%)",
		"CASE WHEN % > % THEN % END", "CASE % WHEN % THEN % ELSE % END", "CASE WHEN flag THEN % ELSE % END",
		"CAST(% AS text)", "CAST(% AS int)", "CAST(% AS decimal(30,2))", "CAST(% AS float)", "CAST(% AS bool)",
		"CAST(% AS date)", "CAST(% AS timestamptz)", "CAST(% AS time)", "CAST(% AS interval)", "CAST(% AS uuid)"}
	conditionShapes = []string{"% IS NULL", "% = %", "% < %", "% IS DISTINCT FROM %", "% NOT IN (%, %)", "%",
		"% ILIKE '_'", "list_contains(tags, %)"}
)

// Any rule is judged or refused, and gives the same however its table is divided and encoded.
func TestGeneratedRules(t *testing.T) {
	tb := append(listTable(t), parseColumn(t, `tags | words | [["7"], [], null, [null], ["JFK", "0.1"], ["no"]]`))
	leaves := append(tb.Names(), "s", "w", "0", "-2", "0.5", "'7'", "NULL",
		"now()", "current_date", "2025-01-02", "PT1H")
	rng := rand.New(rand.NewPCG(3, 4))
	var fill func(shapes []string, depth int) string
	fill = func(shapes []string, depth int) string {
		parts := strings.Split(shapes[rng.IntN(len(shapes))], "%")
		for i := range parts[1:] {
			if rng.IntN(depth+1) == 0 {
				parts[i] += leaves[rng.IntN(len(leaves))]
			} else {
				parts[i] += fill(valueShapes, depth-1)
			}
		}
		return strings.Join(parts, "")
	}

	judged := 0
	for i := range 5000 {
		rule := []string{"", "allow_null: "}[i%2] + "(" + fill(conditionShapes, 1+i/2%2) + ")"
		whole := tb.judge(rule, tb.rows(), false)
		if strings.HasPrefix(whole, "!") {
			continue
		}
		judged++
		if parts := tb.judge(rule, 2, true); strings.HasPrefix(whole, "crashed") || parts != whole {
			t.Errorf("%s\n   whole: %s\nin parts: %s", rule, whole, parts)
		}
	}
	if judged < 1000 {
		t.Errorf("only %d rules were valid", judged)
	}
}
