package s3

import (
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"basalticred/native/internal/store"
)

// FuzzS3 gives one text to each parser of this package: as a URL, a lock's claim, a range and a listed key.
func FuzzS3(f *testing.F) {
	for _, seed := range []string{
		"s3://bucket/a//b/../c.csv",
		`{"holder":"A","lease_seconds":30,"renewals":1}`, `{"lease_seconds":1e300}`, `{"lease_seconds":-1}`,
		"bytes 5-9/10", "bytes 0--1/0",
		"lake/a%2Bb+c/", "lake/../", "lake/.br-trial-1-x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkURL(t, text)
		checkClaim(t, text)
		checkRange(t, text)
		checkListedKey(t, text)
	})
}

// checkURL wants a place to be the same once it has been written and read again.
func checkURL(t *testing.T, text string) {
	if at, err := parse(text); err == nil {
		if again, err := parse(at.String()); err != nil || again != at {
			t.Fatalf("%q is %v, and then %v, with %v", text, at, again, err)
		}
	}
}

// checkClaim wants any claim to run out, and to be the same once it has been written and read again.
func checkClaim(t *testing.T, text string) {
	c := parseClaim([]byte(text))
	if c.lease().Abs() > maxLease {
		t.Fatalf("%q has a lease of %v", text, c.lease())
	}
	if written, err := json.Marshal(c); err != nil || parseClaim(written) != c {
		t.Fatalf("%q is %v, and is written as %q, with %v", text, c, written, err)
	}
}

// checkRange wants no range that would give a tail a negative length, or one beyond its file.
func checkRange(t *testing.T, text string) {
	sent, size := rangeOf(&sdk.GetObjectOutput{ContentRange: &text})
	if size >= 0 && (sent.Start < 0 || sent.End == size && sent.Start >= size) {
		t.Fatalf("%q is %v of %d bytes", text, sent, size)
	}
}

// checkListedKey wants no file or directory whose name leads elsewhere, and no stranger's file taken for a trial.
func checkListedKey(t *testing.T, text string) {
	name, ok := nameIn(place{"bucket", "lake"}, &text, types.EncodingTypeUrl)
	if !ok {
		return
	}
	entry := entryOf(name, store.Info{Kind: store.Regular})
	if entry.Kind != store.Link && (entry.Name == "" || entry.Name == "." || entry.Name == "..") {
		t.Fatalf("%q is listed as %v", text, entry)
	}
	if isAbandonedTrial(name) && !strings.HasPrefix(name, trialPrefix) {
		t.Fatalf("%q would be swept", name)
	}
}
