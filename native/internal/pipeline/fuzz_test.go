package pipeline

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"basalticred/native/internal/fault"
)

// These targets change what a contract has stored, and then make every call that reads it. Each process has its own
// random names, so an input is no whole file: it picks one, and a token in it, and has the text to put there.

var jsonToken = regexp.MustCompile(`"[^"]*"|-?\d+|true|false|\[[^\[\]]*\]|\{[^{}]*\}`)

func withToken(text string, pick uint16, token string) string {
	if !json.Valid([]byte(token)) { // Most are not, and would get no further than the decoder.
		token = strconv.Quote(token)
	}
	var places [][]int
	for from := 0; from < len(text); {
		at := jsonToken.FindStringIndex(text[from:])
		if at == nil {
			break
		}
		places = append(places, []int{from + at[0], from + at[1]})
		if first := text[from+at[0]]; first == '[' || first == '{' {
			at[1] = at[0] + 1 // What is within it is a token too.
		}
		from += at[1]
	}
	at := places[int(pick)%len(places)]
	return text[:at[0]] + token + text[at[1]:]
}

// fuzzStored has a site with a checkpoint and each outcome, and lets change spoil a copy of it.
func fuzzStored(f *testing.F, change func(s *site, file uint8, pick uint16, token string)) {
	whole := newSite(f, "UNIQUE (id) KEEP LAST", "x > 0")
	whole.terms.PartitionBy = []string{"k"}
	for night := range 9 {
		whole.deliver(fmt.Sprint(night%3, ".csv"), fmt.Sprint(night, ",1,1"), "20,1,1", "21,1,0", "22,1,what")
		whole.deliver("held.csv", "30,1,0")
		whole.deliver("twin.csv", "30,1,0")
		whole.must(whole.do(whole.files, running(RunOptions{})))
	}
	for i, token := range strings.Fields(`null -1 0 9223372036854775807 "" "held" "a/b" [] [null] {}`) {
		f.Add(uint8(i), uint16(7*i), token)
	}

	f.Fuzz(func(t *testing.T, file uint8, pick uint16, token string) {
		own := *whole
		own.TB = t
		s := own.copied()
		change(s, file, pick, token)
		s.deliver("new.csv", "20,2,2", "8,1,1")
		for i, operation := range []func(Call) error{
			func(call Call) error { return errorOf(Status(call)) },
			func(call Call) error { return errorOf(ReadHistory(call)) },
			running(RunOptions{}),
			func(call Call) error { return errorOf(Resolve(call, Resolution{"t", "held.csv", actionPublish, 0})) },
			running(RunOptions{Adopt: true}),
			func(call Call) error { return errorOf(Replay(call, ReplayOptions{Table: "t", Clean: true})) },
		} {
			if err := s.do(s.files, operation); err != nil && fault.From(err).Kind == fault.Internal {
				t.Fatalf("call %d: %v", i, err)
			}
		}
	})
}

func errorOf[T any](_ T, err error) error { return err }

// FuzzLedger mends the checksum of a receipt or checkpoint, which would otherwise hide all that lies behind it.
func FuzzLedger(f *testing.F) {
	checksum := regexp.MustCompile(`[0-9a-f]{32}`)
	fuzzStored(f, func(s *site, file uint8, pick uint16, token string) {
		names := slices.Sorted(slices.Values(s.names("state/ledger")))
		name := names[len(names)-1-int(file)%2] // The others are history.
		header, lines, _ := strings.Cut(s.get(name), "\n")
		lines = withToken(lines, pick, token)
		sum := xxh3.HashString128(lines)
		s.put(name, checksum.ReplaceAllString(header, fmt.Sprintf("%016x%016x", sum.Hi, sum.Lo))+"\n"+lines)
	})
}

// FuzzStamp keeps the length of a file's stamp, and takes the room for that from its hash.
func FuzzStamp(f *testing.F) {
	stamp, hash := regexp.MustCompile(`\{"[ -~]*"blake3"[ -~]*\}`), regexp.MustCompile(`[0-9a-f]{64}`)
	fuzzStored(f, func(s *site, file uint8, pick uint16, token string) {
		names := slices.Sorted(slices.Values(slices.Concat(s.names("clean"), s.names("trash"))))
		name := names[int(file)%len(names)]
		content := s.get(name)
		old := stamp.FindString(content)
		changed := withToken(hash.ReplaceAllString(old, "0"), pick, token)
		s.put(name, strings.Replace(content, old, (changed + strings.Repeat(" ", len(old)))[:len(old)], 1))
	})
}

// FuzzKeptName has adoption find a held file under any name.
func FuzzKeptName(f *testing.F) {
	f.Add("2-v1-run1-at1796083200000000-abc/b.csv")
	f.Add("9223372036854775807-v-1-run0-at-5-x/k=1/b")
	f.Fuzz(func(t *testing.T, name string) {
		if slices.ContainsFunc(strings.Split(name, "/"), func(s string) bool { return strings.Trim(s, ".") == "" }) {
			t.Skip("no file has such a path")
		}
		s := newSite(t, "x > 0")
		s.deliver("a.csv", "1,1,1")
		s.put("state/held/t/"+name, "id,k,x\n1,1,0\n")
		err := s.do(s.files, running(RunOptions{Adopt: true}))
		if err != nil && fault.From(err).Kind == fault.Internal {
			t.Fatal(err)
		}
	})
}
