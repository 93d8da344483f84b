package s3

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/store"
)

// Finding a file's version takes a request, which may as well bring a footer, or all of a small file.
const tailBytes = 64 << 10

type object struct {
	store   *Store
	at      place
	version store.Version
	tail    []byte
}

// Open implements store.Store. It makes no request if it is told the version.
func (s *Store) Open(ctx context.Context, name string, expected *store.Version) (store.Object, error) {
	at, err := s.locateFile(name)
	switch {
	case err != nil:
		return nil, err
	case expected != nil && expected.ETag == "": // It is of another store.
		return nil, store.ErrChanged
	case expected != nil:
		return &object{store: s, at: at, version: *expected}, nil
	}

	o := &object{store: s, at: at}
	err = s.doubtAbsence(ctx, at, s.try(ctx, at, o.fetchTail))
	if isAbsent(err) && !at.mayBeFile() {
		if isDir, _ := s.isDirectory(ctx, at); isDir { // If that fails, there is still no such file.
			return nil, store.NotAFile(name)
		}
	}
	if err != nil {
		return nil, s.explain("open", at, err)
	}
	return o, nil
}

// doubtAbsence takes the error of a request for one file. S3 says why it answers 404, except to HEAD. A gateway
// does not, and may answer so for any key, so a bare 404 is believed only if a listing agrees.
func (s *Store) doubtAbsence(ctx context.Context, at place, err error) error {
	if !isAbsent(err) || codeOf(err) == "NoSuchKey" {
		return err
	}
	dir, name := path.Split(at.key)
	entries, _, listErr := s.list(ctx, place{at.bucket, strings.TrimSuffix(dir, "/")}, name)
	switch {
	case listErr != nil && !isDenied(listErr):
		return listErr
	case slices.ContainsFunc(entries, func(e store.Entry) bool { return e.Name == name && e.Kind == store.Regular }):
		return garbled("it lists the file, and answers 404 for it. " + endpointRemedy)
	}
	return err
}

func (o *object) fetchTail(ctx context.Context, client *sdk.Client) error {
	request := sdk.GetObjectInput{Bucket: &o.at.bucket, Key: &o.at.key, Range: new(fmt.Sprint("bytes=-", tailBytes))}
	got, err := client.GetObject(ctx, &request)
	if statusOf(err) == http.StatusRequestedRangeNotSatisfiable { // It is empty, or to some stores too short.
		request.Range = nil
		got, err = client.GetObject(ctx, &request)
	}
	if err != nil {
		return err
	}
	defer got.Body.Close()

	sent, size := rangeOf(got)
	if o.version = versionOf(size, got.ETag); o.version.ETag == "" || size < 0 {
		return garbled("its answer has no ETag or no size. " + endpointRemedy)
	}
	if sent.End != size || sent.End-sent.Start > tailBytes {
		return nil
	}
	o.tail = make([]byte, sent.End-sent.Start)
	_, err = io.ReadFull(got.Body, o.tail)
	return err
}

// rangeOf returns which bytes an answer has, and the size of their file. That is negative if it does not say.
func rangeOf(got *sdk.GetObjectOutput) (sent store.Range, size int64) {
	var first, last int64
	_, err := fmt.Sscanf(aws.ToString(got.ContentRange), "bytes %d-%d/%d", &first, &last, &size)
	switch {
	case err == nil && 0 <= first && first <= last:
		return store.Range{Start: first, End: last + 1}, size
	case got.ContentLength != nil && (got.ContentRange == nil || *got.ContentLength == 0):
		return store.Range{End: *got.ContentLength}, *got.ContentLength
	}
	return sent, -1
}

func (o *object) Version() store.Version { return o.version }

func (o *object) Read(ctx context.Context, dst []byte, offset int64) error {
	if at := offset - (o.version.Size - int64(len(o.tail))); at >= 0 {
		copy(dst, o.tail[at:])
		return o.store.explain("read", o.at, ctx.Err())
	}

	o.store.reading <- struct{}{}
	defer func() { <-o.store.reading }()

	// A body that is cut short goes on from where it got to. Only attempts that bring nothing count as failed.
	for len(dst) > 0 {
		err := o.store.try(ctx, o.at, func(ctx context.Context, client *sdk.Client) error {
			n, err := o.readOnce(ctx, client, dst, offset)
			if dst, offset = dst[n:], offset+int64(n); n > 0 {
				return nil
			}
			return err
		})
		err = o.store.doubtAbsence(ctx, o.at, err)
		status := statusOf(err)
		isOther := status == http.StatusPreconditionFailed || status == http.StatusRequestedRangeNotSatisfiable
		if isOther || isAbsent(err) {
			return store.ErrChanged
		}
		if err != nil {
			return o.store.explain("read", o.at, err)
		}
	}
	return nil
}

func (o *object) readOnce(ctx context.Context, client *sdk.Client, dst []byte, offset int64) (int, error) {
	got, err := client.GetObject(ctx, &sdk.GetObjectInput{
		Bucket: &o.at.bucket, Key: &o.at.key, IfMatch: quoted(o.version.ETag),
		Range: new(fmt.Sprintf("bytes=%d-%d", offset, offset+int64(len(dst))-1)),
	})
	if err != nil {
		return 0, err
	}
	defer got.Body.Close()

	// Neither header is taken on trust, as a store or a cache that ignores one would give the wrong bytes.
	switch sent, size := rangeOf(got); {
	case got.ETag == nil || size < 0:
		return 0, garbled("its answer has no ETag or no size. " + endpointRemedy)
	case versionOf(size, got.ETag) != o.version:
		return 0, store.ErrChanged
	case sent.Start != offset:
		return 0, garbled("it has sent other bytes than those that were asked for")
	}
	return io.ReadFull(got.Body, dst)
}

func (o *object) Close() {}
