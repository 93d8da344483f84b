package target

import (
	"net/url"
	"testing"
)

// FuzzPatterns wants a glob that starts with ** to match all that it does without.
func FuzzPatterns(f *testing.F) {
	f.Add("eu/**/b_[!a-c]?.csv", "eu/x/b_12.csv")
	f.Add(`./a\[`, `a\[`)
	f.Fuzz(func(t *testing.T, glob, rel string) {
		if narrow, err := ParsePatterns([]string{glob}); err == nil && narrow.Match(rel) {
			if wide, err := ParsePatterns([]string{"**/" + glob}); err != nil || !wide.Match("dir/"+rel) {
				t.Fatalf("%q matches %q, but not below a directory: %v", glob, rel, err)
			}
		}
	})
}

// FuzzKeys reads any directory, and wants any value back from its escaped form.
func FuzzKeys(f *testing.F) {
	f.Add("year=2025/k%3D=a%2Fb/=/x=%zz")
	f.Fuzz(func(t *testing.T, text string) {
		if pairs, err := parsePartitionFilter(text); err == nil && len(pairs) < len(KeysOf(text)) {
			t.Fatalf("%q has keys that a filter does not see", text)
		}
		if keys := KeysOf("k=" + url.PathEscape(text)); text != NullKey && *keys[0].Value != text {
			t.Fatalf("%q comes back as %q", text, *keys[0].Value)
		}
	})
}
