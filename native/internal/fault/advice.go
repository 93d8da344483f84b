package fault

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// A message that advises an option has to name it as its reader would give it: by a keyword in Python,
// and by a flag on the command line. It therefore holds both wordings until it leaves the library.
// They stand between null characters, which no path has.
const (
	choiceStart = "\x00<"
	choiceOr    = "\x00|"
	choiceEnd   = "\x00>"
)

// NewLine is a line break that a message has on purpose. Word spells out a plain one, which may come from a name.
const NewLine = "\x00/"

// markup matches a NewLine, or a choice with its two wordings.
var markup = regexp.MustCompile(`\x00/|\x00<((?s).*?)\x00\|((?s).*?)\x00>`)

// Either returns a piece of a message that reads one way in Python, and another on the command line.
func Either(python, shell string) string { return choiceStart + python + choiceOr + shell + choiceEnd }

// oddFlags are those that are not named after their option.
var oddFlags = map[string]string{
	"has_header":   "--no-header",
	"column_types": "--type NAME=TYPE",
	"null_values":  "--null WORD",
}

// Option returns a piece of a message that names a field of ReadOptions. value is as Python writes it, or empty.
func Option(name, value string) string {
	flag := strings.TrimSpace("--" + strings.ReplaceAll(name, "_", "-") + " " + value)
	return Either("ReadOptions("+name+"="+cmp.Or(value, "...")+")", cmp.Or(oddFlags[name], flag))
}

// A Wording is a finished message, for each of its two readers.
type Wording struct {
	Python string `json:"python"`
	Shell  string `json:"shell"`
}

// Word finishes a message. No control character is left in it but the line breaks of NewLine.
func Word(message string) Wording {
	if !strings.ContainsFunc(message, isControl) {
		return Wording{message, message}
	}
	var python, shell strings.Builder
	done := 0
	for _, at := range markup.FindAllStringSubmatchIndex(message, -1) {
		inPython, inShell := "\n", "\n"
		if isChoice := at[2] >= 0; isChoice {
			inPython, inShell = Printable(message[at[2]:at[3]]), Printable(message[at[4]:at[5]])
		}
		common := Printable(message[done:at[0]])
		python.WriteString(common + inPython)
		shell.WriteString(common + inShell)
		done = at[1]
	}
	rest := Printable(message[done:])
	return Wording{python.String() + rest, shell.String() + rest}
}

// isControl reports whether a character can steer a terminal, end a line or reorder the text after it.
func isControl(c rune) bool {
	return unicode.IsControl(c) || '\u2028' <= c && c <= '\u202e' || '\u2066' <= c && c <= '\u2069'
}

// Printable spells out control characters, as in \n and \x1b.
func Printable(text string) string {
	var spelled strings.Builder
	for _, c := range text {
		if isControl(c) {
			spelled.WriteString(strings.Trim(strconv.QuoteRune(c), "'"))
		} else {
			spelled.WriteRune(c)
		}
	}
	return spelled.String()
}
