package target

import (
	"net/url"
	"slices"
	"strings"

	"basalticred/native/internal/cell"
	"basalticred/native/internal/fault"
)

// A Key is a Hive partition: a directory named key=value.
type Key struct {
	Name string `json:"name"`
	// Value is nil for a null.
	Value *string `json:"value"`
}

// NullKey is the value that stands for a null.
const NullKey = "__HIVE_DEFAULT_PARTITION__"

func parseKey(dir string) (Key, bool) {
	name, value, ok := strings.Cut(dir, "=")
	if !ok || name == "" {
		return Key{}, false
	}
	if value == NullKey {
		return Key{Name: unescape(name)}, true
	}
	return Key{unescape(name), new(unescape(value))}, true
}

func unescape(text string) string {
	if decoded, err := url.PathUnescape(text); err == nil {
		return decoded
	}
	return text
}

// KeysOf returns the keys among all the directories of a path. Where a name repeats, the innermost counts.
func KeysOf(dir string) (keys []Key) {
	if !strings.Contains(dir, "=") {
		return nil
	}
	for segment := range strings.SplitSeq(dir, "/") {
		if key, ok := parseKey(segment); ok {
			keys = append(slices.DeleteFunc(keys, func(k Key) bool { return k.Name == key.Name }), key)
		}
	}
	return keys
}

// A partitionFilter is the pairs that a directory must have.
type partitionFilter []Key

func parsePartitionFilter(text string) (pairs partitionFilter, err error) {
	for _, segment := range strings.FieldsFunc(text, func(c rune) bool { return c == '/' }) {
		key, ok := parseKey(segment)
		if !ok {
			return nil, fault.New(fault.Value,
				`partition_filter %q must be made of key=value pairs, as in "year=2026/month=08"`, text)
		}
		pairs = append(pairs, key)
	}
	return pairs, nil
}

// sameValue ignores the padding of integers.
func sameValue(a, b *string) bool {
	if a == nil || b == nil {
		return a == b
	}
	x, xOK := cell.Int([]byte(*a))
	y, yOK := cell.Int([]byte(*b))
	return *a == *b || xOK && yOK && x == y
}

// CheckKeys is check for a partition filter that a listing has accepted.
func CheckKeys(filter string, keys []Key) (contradicts, complete bool) {
	wanted, _ := parsePartitionFilter(filter)
	return wanted.check(keys)
}

// check reports whether keys contradict the filter, and whether they have every one of its keys.
func (f partitionFilter) check(keys []Key) (contradicts, complete bool) {
	complete = true
	for _, wanted := range f {
		i := slices.IndexFunc(keys, func(k Key) bool { return strings.EqualFold(k.Name, wanted.Name) })
		contradicts = contradicts || i >= 0 && !sameValue(keys[i].Value, wanted.Value)
		complete = complete && i >= 0
	}
	return contradicts, complete
}
