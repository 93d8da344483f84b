package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// Format is the version of receipts and stamps that this release writes. It reads none that is newer.
const Format = 1

// A receipt is one commit, stored as three lines of JSON: a header, the summary and the changes.
// A checkpoint has the same form, and its changes hold every delivery.
type receipt struct {
	key     string
	summary summary
	// changes is decoded only if it is needed.
	changes []byte
}

type header struct {
	Format int `json:"format"`
	Number int `json:"number"`
	// Checksum is of the other two lines.
	Checksum string `json:"xxh3"`
}

type summary struct {
	// Token starts the names of what was staged for it. Previous is the token of the receipt before.
	Token    string `json:"token"`
	Previous string `json:"previous"`
	// Base is the number of the latest receipt that owes nothing to those before it.
	Base int `json:"base"`
	// Runs counts the calls that have changed something.
	Runs  int              `json:"runs"`
	Heads map[string]*Head `json:"tables"`
}

type changes struct {
	// Deliveries holds, by table, the new state of those that have changed.
	Deliveries map[string][]*Delivery `json:"deliveries,omitempty"`
	Moves      []move                 `json:"moves,omitempty"`
	Removals   []Place                `json:"removals,omitempty"`
	Events     []Event                `json:"events,omitempty"`
}

// A Place is where a file of a table belongs.
type Place struct {
	Table string `json:"table"`
	Side  Side   `json:"side"`
	Name  Name   `json:"name"`
}

type move struct {
	Staged string `json:"staged"`
	To     Place  `json:"to"`
}

const (
	receiptPrefix    = ""
	checkpointPrefix = "checkpoint-"
	extension        = ".jsonl"
)

func nameOf(prefix string, number int) string {
	return fmt.Sprintf("%s%010d%s", prefix, number, extension)
}

// numberOf returns 0 unless the name is one that nameOf gives.
func numberOf(prefix, name string) int {
	digits, hasPrefix := strings.CutPrefix(name, prefix)
	digits, hasExtension := strings.CutSuffix(digits, extension)
	if number, err := strconv.Atoi(digits); err == nil && hasPrefix && hasExtension && len(digits) == 10 {
		return max(number, 0)
	}
	return 0
}

func checksum(lines []byte) string {
	sum := xxh3.Hash128(lines)
	return fmt.Sprintf("%016x%016x", sum.Hi, sum.Lo)
}

func encode(number int, s summary, c changes) ([]byte, error) {
	var lines bytes.Buffer
	for _, line := range []any{s, c} {
		if err := json.NewEncoder(&lines).Encode(line); err != nil {
			return nil, err
		}
	}
	first, err := json.Marshal(header{Format, number, checksum(lines.Bytes())})
	return bytes.Join([][]byte{first, lines.Bytes()}, []byte("\n")), err
}

// decode checks the bytes of the receipt or checkpoint with a number.
func decode(key string, number int, data []byte) (*receipt, error) {
	first, lines, _ := bytes.Cut(data, []byte("\n"))
	var h header
	switch {
	case json.Unmarshal(first, &h) != nil || h.Format < 1:
		return nil, damaged(key, "does not start as a receipt does")
	case h.Format > Format:
		return nil, Newer(key, h.Format)
	case h.Checksum != checksum(lines):
		return nil, damaged(key, "does not match its checksum")
	case h.Number != number:
		return nil, damaged(key, fmt.Sprint("holds the receipt with the number ", h.Number))
	}

	r := &receipt{key: key}
	second, rest, _ := bytes.Cut(lines, []byte("\n"))
	if json.Unmarshal(second, &r.summary) != nil || !r.summary.isWhole(number) {
		return nil, damaged(key, "has no summary")
	}
	r.changes = rest
	return r, nil
}

func (s summary) isWhole(number int) bool {
	for _, head := range s.Heads {
		if head == nil {
			return false
		}
	}
	return s.Token != "" && s.Heads != nil && 0 < s.Base && s.Base <= number
}

// decodeChanges fills in changes, or a struct with some of its fields.
func (r *receipt) decodeChanges(into any) error {
	if json.Unmarshal(r.changes, into) != nil {
		return damaged(r.key, "has no list of changes")
	}
	return nil
}

// AdoptAdvice names the way out of a ledger that is lost or wrong.
var AdoptAdvice = fault.Either("run(adopt=True)", "run --adopt") + " rebuilds the ledger from the files"

func damaged(key, problem string) error {
	return &fault.Error{Kind: fault.Unreadable, Path: key, Message: fmt.Sprintf(
		"the ledger is damaged: %s %s. Nothing was changed. Restore it from a backup, or else %s",
		key, problem, AdoptAdvice)}
}

// Newer is the error for a receipt or a stamp of a later release.
func Newer(key string, format int) error {
	return &fault.Error{Kind: fault.Mismatch, Path: key, Message: fmt.Sprintf(
		"%s has the ledger format %d, and this release of basaltic-red reads up to %d. Upgrade it", key, format,
		Format)}
}

func readReceipt(ctx context.Context, s store.Store, key string, number int) (*receipt, error) {
	object, err := s.Open(ctx, key, nil)
	if fault.Missing(err) {
		return nil, damaged(key, "is missing")
	}
	if err != nil {
		return nil, err
	}
	defer object.Close()

	data := make([]byte, object.Version().Size)
	if err := object.Read(ctx, data, 0); err != nil {
		return nil, fault.InFile(key, err)
	}
	return decode(key, number, data)
}
