package s3

import "testing"

// FuzzURL wants a place to be the same once it has been written and read again.
func FuzzURL(f *testing.F) {
	f.Add("s3://bucket/a//b/../c.csv")
	f.Fuzz(func(t *testing.T, name string) {
		if at, err := parse(name); err == nil {
			if again, err := parse(at.String()); err != nil || again != at {
				t.Fatalf("%q is %v, and then %v, with %v", name, at, again, err)
			}
		}
	})
}
