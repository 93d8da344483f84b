package rule

import (
	"slices"
	"strings"
	"testing"
)

// show writes a tree in prefix form.
func show(n *node) string {
	switch {
	case n.op == opColumn || n.op == opNumber:
		return n.text
	case n.op == opBare && n.expression != nil:
		return "{" + n.text + " or " + show(n.expression) + "}"
	case n.op == opBare || n.op == opText:
		return "{" + n.text + "}"
	}
	parts := []string{n.op}
	if n.op == opAggregate {
		parts = []string{n.text, "<" + n.source + ">"}
	} else if n.op == opInSelect || n.op == "CAST" {
		parts = append(parts, "<"+n.text+">")
	}
	for _, arg := range n.args {
		parts = append(parts, show(arg))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestGrammar(t *testing.T) {
	columns := []string{"a", "b", "s", "case", "end", "as", "distinct", "select", "from", "sum(a)",
		"CASE WHEN a > 0 THEN 1 END"}
	has := func(name string) bool { return slices.Contains(columns, name) }
	for rule, want := range map[string]string{
		"a + b % 2 || s = s":               "(== (|| (+ a (% b 2)) s) s)",
		"a IS NOT DISTINCT FROM b + 1":     "(NOT (IS DISTINCT FROM a (+ b 1)))",
		"s NOT ILIKE 'a%'":                 "(NOT (ILIKE s))",
		"a < now() AND b < CURRENT_DATE":   "(AND (< a (now)) (< b (current_date)))",
		"a < `current_date`":               "(< a current_date)",
		"substr(s, 1) = round(a, 2)":       "(== (substr s 1) (round a 2))",
		"substr(s) = 1":                    "! Write substr(text, start, length)",
		"a > 0 || b > 0":                   "! Write OR",
		"CASE WHEN a THEN end END":         "(CASE a end (NULL))",
		"case -a when 1 then 2 else b end": "(CASE OF (negate a) 1 2 b)",
		"case -a > 0 OR case NOT IN (end)": "(OR (> (- case a) 0) (NOT (IN case end)))",
		"CASE WHEN a > 0 THEN 1 END > 0":   "(> CASE WHEN a > 0 THEN 1 END 0)",

		"CAST(as AS timestamp[us, tz=UTC]) > cast((a) as decimal(9,2))": "(> (CAST <timestamp[us, tz=UTC]> as) " +
			"(CAST <decimal(9,2)> a))",

		"s == a%b":          "(== s {a%b or (% a b)})",
		"s == a || c":       "(== s {a || c})",
		"s == current_date": "(== s {current_date or (current_date)})",
		"s == (a || b)":     "(== s (|| a b))",
		"s == a % b + 1":    "(== s (+ (% a b) 1))",

		"Count( * ) > count(distinct)": "(> (count <Count( * )>) (count <count(distinct)> distinct))",
		"count(DISTINCT a, b) > 1":     "(> (count distinct <count(DISTINCT a, b)> a b) 1)",
		"a < max(b + 1)":               "(< a (max <max(b + 1)> (+ b 1)))",
		"sum(a) > 0":                   "(> sum(a) 0)",
		"sum(DISTINCT a) > 0":          "! only count takes DISTINCT",

		"a IN (SELECT * FROM t WHERE x = 1)":    "(IN SELECT <SELECT * FROM t WHERE x = 1> a)",
		"(a, b) NOT IN (from 't') OR b":         "(OR (NOT (IN SELECT <from 't'> a b)) b)",
		"a IN ((SELECT 1) UNION (SELECT 2))":    "(IN SELECT <(SELECT 1) UNION (SELECT 2)> a)",
		"a IN (/* ) /* ( */ */ WITH t -- )\nx)": "(IN SELECT </* ) /* ( */ */ WITH t -- )\nx> a)",
		`a IN (SELECT ')', ")", $x$)$x$)`:       `(IN SELECT <SELECT ')', ")", $x$)$x$> a)`,
		`a IN (SELECT e'\')', date'\')`:         `(IN SELECT <SELECT e'\')', date'\'> a)`,
		"a IN (select * from, from)":            "(IN a (* select from) from)",
		"a IN (SELECT f(x) FROM t":              "! never closed",
		"(a, b) IN (1, 2)":                      "! before a subquery",
		"1 + (a, b) IN (SELECT 1, 2)":           "! before a subquery",
	} {
		var got string
		if problem := attempt(func() { got = show(read(rule, has)) }); problem != nil {
			got = "! " + problem.message
		}
		if got != want && !(want[0] == '!' && matches(got, want)) {
			t.Errorf("%s\n got: %s\nwant: %s", rule, got, want)
		}
	}
}

// FuzzGrammar wants a tree, or a failure at a place within the rule. Package job also judges what it reads.
func FuzzGrammar(f *testing.F) {
	f.Add("UNIQUE (a, lower(s)) KEEP LAST BY b, -a")
	f.Add("count(DISTINCT a, b) / count(*) > avg(CAST(s AS decimal(9,2)))")
	f.Add(`(a, b) NOT IN (/* ) */ SELECT e'\')', $x$)$x$ FROM "t" -- )` + "\n)")
	f.Add("CASE a WHEN 1 THEN now() - INTERVAL '1 day' END IS NOT DISTINCT FROM `b`")
	has := func(name string) bool { return len(name) == 1 }
	f.Fuzz(func(t *testing.T, rule string) {
		if problem := attempt(func() { read(rule, has) }); problem != nil && problem.pos > len(rule) {
			t.Fatalf("%q fails at %d: %s", rule, problem.pos, problem.message)
		}
	})
}
