package s3

import (
	"context"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/task"
)

const draftPrefix = ".br-draft-"

// Sweep takes two requests if there is nothing to remove, however many files there are. Permits and markers
// go last, as an upload is known for ours by its marker.
func (l *lock) Sweep(ctx context.Context, deep bool) error {
	err := l.sweepUploads(ctx, deep)
	// Keys may be allowed to write and not to see uploads, which are then left to the bucket's lifecycle rules.
	if err == nil || isDenied(err) || statusOf(err) == http.StatusNotImplemented {
		err = l.sweepObjects(ctx)
	}
	return l.store.explain("clear the drafts in", l.dir, err)
}

func (l *lock) sweepUploads(ctx context.Context, deep bool) error {
	s := l.store
	request := sdk.ListMultipartUploadsInput{Bucket: &l.dir.bucket, Prefix: new(l.dir.prefix())}
	for {
		var page *sdk.ListMultipartUploadsOutput
		err := s.try(ctx, l.dir, func(ctx context.Context, client *sdk.Client) (err error) {
			page, err = client.ListMultipartUploads(ctx, &request)
			return err
		})
		if codeOf(err) == "NoSuchUpload" { // So say some stores of a bucket that has never had one.
			return nil
		}
		if err != nil {
			return err
		}

		err = task.Each(ctx, maxRequests, len(page.Uploads), func(i int) error {
			at, id := place{l.dir.bucket, aws.ToString(page.Uploads[i].Key)}, aws.ToString(page.Uploads[i].UploadId)
			rel, within := strings.CutPrefix(at.key, l.dir.prefix())
			if !within || !deep && strings.Contains(rel, "/") {
				return nil
			}
			_, err := s.head(ctx, markerOf(at, id))
			if isAbsent(err) { // It is another program's.
				return nil
			}
			if err != nil {
				return err
			}
			if err := s.checkLocks(ctx); err != nil {
				return err
			}
			return s.abort(ctx, at, id)
		})
		if err != nil || !aws.ToBool(page.IsTruncated) || len(page.Uploads) == 0 {
			return err
		}
		request.KeyMarker, request.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}

func (l *lock) sweepObjects(ctx context.Context) error {
	entries, _, err := l.store.list(ctx, l.dir, ".br-")
	if err != nil {
		return err
	}
	return task.Each(ctx, maxRequests, len(entries), func(i int) error {
		if name := entries[i].Name; strings.HasPrefix(name, draftPrefix) || isAbandonedTrial(name) {
			return l.store.remove(ctx, l.dir.child(name))
		}
		return nil
	})
}
