package rule

import "testing"

func TestMayHaveKeysGoesByTokens(t *testing.T) {
	for expression, want := range map[string]bool{
		"unique(id)":                            true,
		"x > 0 OR id NOT IN (SELECT id FROM t)": true,
		"id IN (FROM 'a.csv')":                  true,
		"valid_from < unique_until":             false,
		"note = 'select from'":                  false,
		"a IS DISTINCT FROM b":                  false,
		"unique > 0":                            false,
		"note == it's with #":                   false,
		"":                                      false,
	} {
		if got := MayHaveKeys([]Rule{{Expression: "x > 0"}, {Expression: expression}}); got != want {
			t.Errorf("%q: got %t", expression, got)
		}
	}
}
