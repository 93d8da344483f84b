package s3

import (
	"path"
	"regexp"
	"strings"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// A place is a bucket, and a key in it that is clean and has no slash at either end. That of the top is empty.
type place struct{ bucket, key string }

func (p place) String() string { return store.Join("s3://"+p.bucket, p.key) }

// prefix is what the keys below it start with.
func (p place) prefix() string { return strings.TrimPrefix(p.key+"/", "/") }

func (p place) child(name string) place { return place{p.bucket, p.prefix() + name} }

func (p place) sibling(name string) place {
	dir, _ := path.Split(p.key)
	return place{p.bucket, dir + name}
}

// mayBeFile guesses by the name, which saves a request. It matters only if a key is a directory too.
func (p place) mayBeFile() bool { return path.Ext(p.key) != "" }

var bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)

func parse(name string) (place, error) {
	_, rest, _ := strings.Cut(name, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	if !store.IsRemote(name) || !bucketName.MatchString(bucket) { // It is not shown, as it may hold keys.
		return place{}, fault.New(fault.Value, "an S3 URL is s3://bucket/key, where the bucket's name has only "+
			"letters, digits, dots and hyphens. Keys and the endpoint go in storage_options")
	}
	return place{bucket, path.Clean("/" + key)[1:]}, nil
}

// locate is parse for a name that must lie under the root.
func (s *Store) locate(name string) (place, error) {
	at, err := parse(name)
	if err == nil && s.root != "" && !store.Within(at.String(), s.root) {
		return at, store.OutsideRoot(name, s.root)
	}
	return at, err
}

// locateFile is locate for a name that cannot be a whole bucket. A request without a key would be about that.
func (s *Store) locateFile(name string) (place, error) {
	at, err := s.locate(name)
	if err == nil && at.key == "" {
		err = fault.Refuse(syscall.EINVAL, name, "%s is a bucket, where a file is needed", name)
	}
	return at, err
}
