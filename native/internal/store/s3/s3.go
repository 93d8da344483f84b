// Package s3 is the store of Amazon S3 and of those that are compatible with it. Its keys are URLs.
//
// A directory exists while some key starts with it. A version is a size and an ETag, with no time. Conditional
// writes stand in for a rename and for flock, so a bucket is tried out before it is trusted with one.
package s3

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/store"
)

const (
	// maxRequests is about how many a call has under way.
	maxRequests = 64
	// grace is how long commits and cleaning up may go on once the call is cancelled.
	grace = 2 * time.Second
)

// A Config is what one call's store is made of.
type Config struct {
	Settings Settings
	// Root, unless empty, is the URL that every key must lie under.
	Root string
	// Budget is the call's, of which drafts take up to an eighth.
	Budget int64
	// Scratch is a local directory, in which locks leave word that their process lives.
	Scratch string
	// Sweepable has sealed drafts wait in the store, however small, where another process can sweep them.
	Sweepable bool
}

// A Store gives one call access to buckets.
type Store struct {
	*session
	root    string
	scratch string
	// abandoned ends a little after the call is cancelled, and with it every request.
	abandoned context.Context
	// reached is set once the endpoint has answered, and isDown once cleaning up has run out of time.
	reached, isDown atomic.Bool

	reading   chan struct{} // one token per range that is on its way
	partBytes int
	uploading chan struct{} // one token per part that is on its way
	room      atomic.Int64  // for sealed drafts that wait in memory

	// Tests make these smaller.
	pause        time.Duration // after a first failure
	lease        time.Duration
	maxCopyBytes int64

	locks sync.Map // of *lock, as keys
}

// New returns the store of a call, which ends with ctx. It makes no request.
func New(ctx context.Context, c Config) (*Store, error) {
	n, err := sessionFor(ctx, c.Settings)
	if err != nil {
		return nil, err
	}
	s := &Store{session: n, scratch: c.Scratch, pause: n.patience / 600, lease: lease, maxCopyBytes: maxPartBytes}
	if c.Root != "" {
		root, err := parse(c.Root)
		if err != nil {
			return nil, err
		}
		s.root = root.String()
	}

	s.reading = make(chan struct{}, maxRequests)
	s.partBytes = int(min(max(c.Budget/256, minPartBytes), 8<<20))
	s.uploading = make(chan struct{}, min(max(c.Budget/16/int64(s.partBytes), 1), maxRequests/2))
	if !c.Sweepable {
		s.room.Store(c.Budget / 16)
	}

	abandoned, abandon := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { time.AfterFunc(grace, abandon) })
	s.abandoned = abandoned
	return s, nil
}

// Resolve implements store.Store.
func (s *Store) Resolve(ctx context.Context, name string) (string, error) {
	at, err := s.locate(name)
	if err != nil {
		return "", err
	}
	return at.String(), ctx.Err()
}

// DiskPath implements store.Store.
func (s *Store) DiskPath(string) string { return "" }

// versionOf leaves out the quotes, which some stores give in one answer and not in another.
func versionOf(size int64, etag *string) store.Version {
	return store.Version{Size: size, ETag: strings.Trim(aws.ToString(etag), `"`)}
}

func quoted(etag string) *string { return new(`"` + etag + `"`) }

// Stat implements store.Store. An empty object does not hide a directory of its name, as some tools mark them so.
func (s *Store) Stat(ctx context.Context, name string) (store.Info, error) {
	at, err := s.locate(name)
	if err != nil {
		return store.Info{}, err
	}
	var file *sdk.HeadObjectOutput
	if at.mayBeFile() {
		if file, err = s.head(ctx, at); err != nil && !isAbsent(err) && !isDenied(err) {
			return store.Info{}, s.explain("open", at, err)
		}
	}

	if file == nil || aws.ToInt64(file.ContentLength) == 0 {
		// Keys may be allowed to read a file and not to list.
		isDir, listErr := s.isDirectory(ctx, at)
		switch {
		case isDir:
			return store.Info{Kind: store.Directory}, nil
		case listErr != nil && (!isDenied(listErr) || at.key == ""):
			return store.Info{}, s.explain("open", at, listErr)
		case !at.mayBeFile():
			file, err = s.head(ctx, at)
		}
		if err != nil && listErr != nil && (isAbsent(err) || isDenied(err)) {
			err = listErr
		}
	}
	if err != nil {
		return store.Info{}, s.explain("open", at, err)
	}
	return store.Info{Kind: store.Regular, Version: versionOf(aws.ToInt64(file.ContentLength), file.ETag)}, nil
}

// head returns an error for explain.
func (s *Store) head(ctx context.Context, at place) (found *sdk.HeadObjectOutput, err error) {
	err = s.try(ctx, at, func(ctx context.Context, client *sdk.Client) (err error) {
		found, err = client.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &at.bucket, Key: &at.key})
		if status := statusOf(err); status != 400 && status != 403 {
			return err
		}
		// This answer has no body, and so does not say what is wrong.
		other, why := client.GetObject(ctx, &sdk.GetObjectInput{
			Bucket: &at.bucket, Key: &at.key, Range: new("bytes=0-0"),
		})
		if why != nil {
			return why
		}
		_, size := rangeOf(other)
		found = &sdk.HeadObjectOutput{ContentLength: &size, ETag: other.ETag, Metadata: other.Metadata}
		return other.Body.Close()
	})
	return found, err
}

// Remove implements store.Store.
func (s *Store) Remove(ctx context.Context, name string) error {
	at, err := s.locateFile(name)
	if err != nil {
		return err
	}
	return s.explain("remove", at, s.remove(ctx, at))
}

// remove returns an error for explain. It succeeds only if the file is really gone.
func (s *Store) remove(ctx context.Context, at place) error {
	err := s.doubtAbsence(ctx, at, s.change(ctx, at, func(ctx context.Context, client *sdk.Client) error {
		_, err := client.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &at.bucket, Key: &at.key})
		return err
	}))
	if isAbsent(err) {
		return nil
	}
	return err
}

// deletion believes any 404. It is for our own objects, such as markers, which do no harm if they stay.
func deletion(at place) attempt {
	return func(ctx context.Context, client *sdk.Client) error {
		_, err := client.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &at.bucket, Key: &at.key})
		if isAbsent(err) {
			return nil
		}
		return err
	}
}
