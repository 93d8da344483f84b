package s3

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

// Move implements store.Store. The store copies the file itself, and then it is removed.
func (s *Store) Move(ctx context.Context, fromName, toName string) error {
	from, fromErr := s.locateFile(fromName)
	to, toErr := s.locateFile(toName)
	if err := cmp.Or(fromErr, toErr); err != nil {
		return err
	}
	found, err := s.head(ctx, from)
	if err != nil || from == to {
		return s.explain("move", from, s.doubtAbsence(ctx, from, err))
	}

	c := copying{s, new(httpbinding.EscapePath(from.bucket+"/"+from.key, false)), from, to}
	if version := versionOf(aws.ToInt64(found.ContentLength), found.ETag); version.Size > s.maxCopyBytes {
		err = c.inParts(ctx, version)
	} else {
		err = s.change(ctx, to, c.whole)
	}
	switch err = s.doubtAbsence(ctx, from, err); {
	case isAbsent(err):
		return missing("move", from)
	case err != nil:
		return s.explain("write", to, err)
	}
	return s.explain("remove", from, s.remove(ctx, from))
}

// A copying sets no condition on its source, which SeaweedFS 4.18 refuses for any that was uploaded in parts.
type copying struct {
	store    *Store
	source   *string
	from, to place
}

func (c copying) whole(ctx context.Context, client *sdk.Client) error {
	done, err := client.CopyObject(ctx, &sdk.CopyObjectInput{
		Bucket: &c.to.bucket, Key: &c.to.key, CopySource: c.source,
	}, c.store.slowly)
	if err == nil && (done.CopyObjectResult == nil || done.CopyObjectResult.ETag == nil) {
		return errUnfinished
	}
	return err
}

func (c copying) inParts(ctx context.Context, version store.Version) error {
	size := version.Size
	u := c.store.newUpload(ctx, newWrite(c.to, store.Precondition{}))
	defer u.abort()

	step := max(c.store.maxCopyBytes/10, minPartBytes, size/10_000+1)
	for start := int64(0); start < size; start += step {
		transfer := func(ctx context.Context, client *sdk.Client, number *int32) (*string, error) {
			done, err := client.UploadPartCopy(ctx, &sdk.UploadPartCopyInput{
				Bucket: &c.to.bucket, Key: &c.to.key, UploadId: &u.id, PartNumber: number,
				CopySource:      c.source,
				CopySourceRange: new(fmt.Sprintf("bytes=%d-%d", start, min(start+step, size)-1)),
			}, c.store.slowly)
			if err != nil || done.CopyPartResult == nil {
				return nil, cmp.Or(err, errUnfinished)
			}
			return done.CopyPartResult.ETag, nil
		}
		if err := u.add(transfer, func() {}); err != nil {
			return err
		}
	}
	if err := u.wait(); err != nil {
		return err
	}

	// The parts are of one version only if that is still there.
	now, err := c.store.head(ctx, c.from)
	if err != nil {
		return err
	}
	if versionOf(aws.ToInt64(now.ContentLength), now.ETag) != version {
		return fault.InFile(c.from.String(), store.ErrChanged)
	}
	return u.complete(ctx)
}
