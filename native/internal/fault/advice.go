package fault

import (
	"cmp"
	"strings"
)

// A message that advises an option has to name it as its reader would give it: by a keyword in Python,
// and by a flag on the command line. It therefore holds both wordings until it leaves the library.
// They stand between null characters, which no path has.
const (
	choiceStart = "\x00<"
	choiceOr    = "\x00|"
	choiceEnd   = "\x00>"
)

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

// Word finishes a message.
func Word(message string) Wording {
	var python, shell strings.Builder
	for message != "" {
		var common, choice string
		common, message, _ = strings.Cut(message, choiceStart)
		choice, message, _ = strings.Cut(message, choiceEnd)
		inPython, inShell, _ := strings.Cut(choice, choiceOr)
		python.WriteString(common + inPython)
		shell.WriteString(common + inShell)
	}
	return Wording{python.String(), shell.String()}
}
