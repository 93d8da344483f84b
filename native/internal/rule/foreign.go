package rule

import "strings"

const (
	matchesAdvice = "Write x MATCHES 'pattern', with ^ and $ if it is to match the whole text"
	likeAdvice    = "Write x LIKE 'start%', x LIKE '%end' or x LIKE '%part%'"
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
