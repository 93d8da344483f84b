package text

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Nearly any bytes are valid Windows-1252, so only the words that come out tell whether that is
// their encoding. Other code pages give Êàçàíü for Казань, Wroc³aw for Wrocław and K”ln for Köln.

const (
	// Text is implausible if more than one in so many of its words beyond ASCII is. Western text has the
	// odd typo, and little more than that share of such words gives away Hungarian or Croatian.
	oddShare = 10
	// mostWords is how many words of a block are enough to go by.
	mostWords = 2000
)

// implausibleWord returns a word that shows that text was not Windows-1252 before it was decoded so, or "".
func implausibleWord(text []byte) (first string) {
	words, odd := 0, 0
	for pos := 0; pos < len(text) && words < mostWords; pos++ {
		if text[pos] < utf8.RuneSelf {
			continue
		}
		var start int
		start, pos = wordAround(text, pos)

		words++
		if word := []rune(string(text[start:min(pos, start+200)])); !isWestern(word) {
			odd++
			if first == "" {
				first = string(word[:min(len(word), 30)])
			}
		}
	}
	if oddShare*odd <= words {
		return ""
	}
	return first
}

// utf8Word returns a word that was UTF-8 before text was decoded as Windows-1252, or "". It knows the small Western
// letters, which become Ã and a sign, and typographers' punctuation. A Portuguese Ã may end a word, and so
// stand before » or a no-break space.
func utf8Word(text []byte) string {
	found := bytes.Index(text, []byte("â€"))
	for from := 0; found < 0; {
		at := bytes.Index(text[from:], []byte("Ã"))
		if at < 0 {
			return ""
		}
		from += at + len("Ã")
		if sign, _ := utf8.DecodeRune(text[from:]); sign >= '¡' && sign <= '¿' && sign != '»' {
			found = from
		}
	}
	start, end := wordAround(text, found)
	return fmt.Sprintf("%.30s", text[start:end])
}

// wordAround returns the bounds of the word that has the byte at pos.
func wordAround(text []byte, pos int) (start, end int) {
	for start = pos; start > 0 && inWord(text[start-1]); {
		start--
	}
	for end = pos; end < len(text) && inWord(text[end]); {
		end++
	}
	return start, end
}

func inWord(c byte) bool { return c >= utf8.RuneSelf || (c|0x20)-'a' < 26 }

// isWestern reports whether a run of letters and of signs beyond ASCII could be Western European.
func isWestern(word []rune) bool {
	start := 0
	for i, c := range word {
		if isLetter(c) {
			continue
		}
		if !isSpelledWestern(word[start:i]) || !isPlacedWell(word[:i], c, word[i+1:]) {
			return false
		}
		start = i + 1
	}
	return isSpelledWestern(word[start:])
}

// isLetter leaves out the letters that serve as signs, as in nº and µg.
func isLetter(c rune) bool { return unicode.IsLetter(c) && !strings.ContainsRune("ªºµƒˆ", c) }

// The signs that may stand next to any other. Punctuation joins words too.
const (
	punctuation = "\u00a0’‘´·–—…•\ufffd"
	quotes      = "“”«»‹›"
)

// isPlacedWell reports whether a sign stands where Western text would have it.
func isPlacedWell(before []rune, sign rune, after []rune) bool {
	previous, next := ' ', ' '
	if len(before) > 0 {
		previous = before[len(before)-1]
	}
	if len(after) > 0 {
		next = after[0]
	}
	lettersBefore := len(before) - 1 - lastIndexFunc(before, func(c rune) bool { return !isLetter(c) })
	isOneOf := func(signs string) bool { return strings.ContainsRune(signs, sign) }
	accented := func(c rune) bool { return c >= utf8.RuneSelf && isLetter(c) }

	switch {
	case isOneOf(punctuation):
		return true
	case next >= utf8.RuneSelf && next != sign && !isLetter(next) && !strings.ContainsRune(punctuation+quotes, next):
		return isOneOf(quotes)
	case sign == '\u00ad': // A soft hyphen.
		return isLetter(next)
	case sign == '¥':
		return !isLetter(next)
	case isOneOf(quotes):
		return !isLetter(previous) || !isLetter(next)
	case isOneOf("„‚¿¡"): // These only open.
		return !isLetter(previous)
	case isOneOf("®™©†‡"):
		return !accented(next) && !(unicode.IsLower(previous) && unicode.IsLower(next))
	case isOneOf("°ºªµ²³¹"): // Units and ordinals are short: °C, kg/m³, nº, m²K.
		return !accented(next) && !accented(previous) && (lettersBefore <= 3 && !unicode.IsLower(next) ||
			sign == 'µ' && lettersBefore == 0 || isOneOf("°ºª²") && !(isLetter(previous) && unicode.IsLower(next)))
	case isOneOf("€£¢§±×÷¼½¾‰"): // These go with numbers: k€, £m, ½in.
		return !accented(next) && !accented(previous) && (sign == '€' || sign == '×' || len(before)+len(after) <= 3)
	}
	return len(before)+len(after) == 0 || previous == sign || next == sign // ¤¦¨¬¯¶¸ˆ˜ƒ are in no word.
}

func lastIndexFunc(word []rune, is func(rune) bool) int {
	for i, c := range slices.Backward(word) {
		if is(c) {
			return i
		}
	}
	return -1
}

// alphabets holds the letters beyond ASCII that one word may combine.
var alphabets = []string{
	"àâæçéèêëîïôœùûüÿ", // French, Dutch and Albanian
	"áéíñóúü",          // Spanish and Irish
	"àáâãçéêíóôõúü",    // Portuguese
	"àçèéíïòóúü",       // Catalan
	"àèéìòù",           // Italian and Gaelic
	"äöüßé",            // German
	"åäöéüæø",          // Scandinavian
	"äöõüšž",           // Finnish and Estonian
	"áæðéíóöøúýþ",      // Icelandic and Faroese
}

// isSpelledWestern reports whether some Western language could have a word of these letters.
func isSpelledWestern(word []rune) bool {
	var accented []rune
	run := 0
	for i, c := range word {
		if c < utf8.RuneSelf {
			run = 0
			continue
		}
		accented, run = append(accented, unicode.ToLower(c)), run+1
		if run > 4 || i > 0 && unicode.IsUpper(c) && unicode.IsLower(word[i-1]) && !isCamelCase(word[i:]) ||
			!suitsNeighbours(word, i) {
			return false
		}
	}
	if len(word) > 2 && len(accented) == len(word) && !strings.ContainsAny(string(accented), "ðþ") {
		return false
	}
	return slices.ContainsFunc(alphabets, func(alphabet string) bool {
		return !slices.ContainsFunc(accented, func(c rune) bool { return !strings.ContainsRune(alphabet, c) })
	})
}

// isCamelCase reports whether a capital in the midst of a name starts a word, as in dateÉchéance.
func isCamelCase(rest []rune) bool {
	return len(rest) > 1 && strings.ContainsRune("ÀÁÄÅÆÉÍÎÓÖØÚÜ", rest[0])
}

// suitsNeighbours knows where the letters never stand that Central European, Baltic and Turkish ones turn into.
func suitsNeighbours(word []rune, i int) bool {
	previous, next := ' ', ' '
	if i > 0 {
		previous = unicode.ToLower(word[i-1])
	}
	if i+1 < len(word) {
		next = unicode.ToLower(word[i+1])
	}
	isVowel := func(c rune) bool {
		return strings.ContainsRune("aeiouyàáâãäåæèéêëìíîïòóôõöøùúûü", c)
	}

	switch unicode.ToLower(word[i]) {
	case 'ñ': // for ń
		return isVowel(next) || len(word) == 1
	case 'ø': // for ř
		return !isVowel(next) || strings.ContainsRune("yei", next) || i == 0
	case 'è': // for č
		return !isVowel(next) || next == 'i' || next == 'u'
	case 'ã': // for ă
		return strings.ContainsRune(" oeisz", next)
	case 'õ': // for ő
		return next != ' ' || len(word) == 1
	case 'ì': // for ě
		return next == ' ' || i <= 2
	case 'ð': // for ğ and đ
		return i > 0 || len(word) == 1
	case 'þ': // for ş and ţ
		return i == 0 || next != ' ' && !isVowel(previous)
	case 'ý': // for ı and İ
		return len(word) <= 4 || i == 0 && next == 'm' || i > 0 && (next != ' ' || previous == 'n')
	case 'ÿ': // for я, and Ÿ for ź
		return isVowel(previous) || len(word) == 1
	}
	return true
}
