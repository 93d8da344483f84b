package rule

import (
	"regexp"
	"strings"
)

const (
	matchesAdvice  = "Write x MATCHES 'pattern', with ^ and $ if it is to match the whole text"
	likeAdvice     = "Write x LIKE 'start%', x LIKE '%end' or x LIKE '%part%'"
	castAdvice     = "Write CAST(x AS type)"
	intervalAdvice = "A duration goes in quotes, with its unit, as in INTERVAL '3 hours'"
)

// foreignWords holds what to write in place of a function or keyword that other tools have.
var foreignWords = map[string]string{
	"regexp_matches regexp_like regexp_contains regexp rlike similar": matchesAdvice,
	"starts_with startswith ends_with endswith contains":              likeAdvice,

	"len char_length character_length": "Write length(x)",
	"mean average":                     "Write avg(x)",
	"std stddev_samp":                  "Write stddev(x)",
	"ifnull nvl":                       "Write coalesce(x, y)",
	"isnull isna notnull notna":        "Write x IS NULL or x IS NOT NULL",
	"missing_count null_count":         "Write count_if(x IS NULL)",
	"try_cast safe_cast":               "Write CAST, which gives null for a value that does not fit",
	"concat":                           "Write x || y",
	"substring":                        "Write substr(x, start, length)",
	"extract date_part":                "Write year(x), month(x), day(x) or hour(x)",
	"datediff date_diff timestampdiff": "Subtract the two, as in ends - starts < INTERVAL '3 hours'",
	"filter":                           "Write count_if(c), or sum(CASE WHEN c THEN x END)",
	"where":                            "To hold only some rows to a rule, write CASE WHEN c THEN rule ELSE TRUE END",
	"unique":                           "A key is a rule of its own, as in UNIQUE (id)",
}

// adviceFor returns "" for a word that is not one of foreignWords.
func adviceFor(word string) string {
	for words, advice := range foreignWords {
		for foreign := range strings.FieldsSeq(words) {
			if strings.EqualFold(foreign, word) {
				return advice
			}
		}
	}
	return ""
}

// foreignPhrases are SQL that the base form takes for a column's name or for text.
var foreignPhrases = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?i)\b(current_timestamp|localtimestamp|sysdate)\b`), "Write now()"},
	{regexp.MustCompile(`(?i)\binterval\s+\d`), intervalAdvice},
	{regexp.MustCompile(`(?i)\w::(\w*int|text|varchar|date|time|float|double|numeric|decimal|bool|uuid)`), castAdvice},
}

// adviceWithin returns "" for text that has none of foreignPhrases.
func adviceWithin(text string) string {
	for _, phrase := range foreignPhrases {
		if phrase.pattern.MatchString(text) {
			return phrase.advice
		}
	}
	return ""
}
