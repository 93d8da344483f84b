package fault

import "testing"

func TestWordSpellsOutControlCharacters(t *testing.T) {
	for message, want := range map[string]Wording{
		"é\u200c\u00a0":                          {"é\u200c\u00a0", "é\u200c\u00a0"},
		"a\nb" + NewLine + "\x1b[0m\u202e":       {"a\\nb\n\\x1b[0m\\u202e", "a\\nb\n\\x1b[0m\\u202e"},
		"\t" + Either("p\r", "s\u009b") + "\x7f": {`\tp\r\x7f`, `\ts\u009b\x7f`},
		"a\x00<b":                                {`a\x00<b`, `a\x00<b`},
	} {
		if got := Word(message); got != want {
			t.Errorf("Word(%q) = %q, want %q", message, got, want)
		}
	}
}

func TestOptionsAreNamedForTheirReader(t *testing.T) {
	const file = "ReadOptions(sheet=...).csv: "
	got := Word(file + "set " + Option("date_order", `"dmy"`) + " or " + Option("column_types", ""))
	want := Wording{
		Python: file + `set ReadOptions(date_order="dmy") or ReadOptions(column_types=...)`,
		Shell:  file + `set --date-order "dmy" or --type NAME=TYPE`,
	}
	if got != want {
		t.Errorf("got %q", got)
	}
}
