package s3

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
	"basalticred/native/internal/task"
)

// S3's limits on a part, unless it is the last. No more than the second can be copied at once either.
const minPartBytes, maxPartBytes = 5 << 20, 5 << 30

// An upload is a multipart one, whose parts go in the background. A nil one has no parts, and nothing to abort.
//
// S3 does not say whose an upload is, and a sweep must spare those of other programs.
// So an empty object beside its key marks it as ours, from before the first part until after the end.
type upload struct {
	store *Store
	write write
	// ctx ends at the first failure, which is its cause.
	ctx     context.Context
	fail    context.CancelCauseFunc
	begin   func() error // does its work once
	id      string       // empty before it has begun, and after it has ended
	parts   []*types.CompletedPart
	sending sync.WaitGroup
}

func (s *Store) newUpload(ctx context.Context, w write) *upload {
	u := &upload{store: s, write: w}
	u.ctx, u.fail = context.WithCancelCause(ctx)
	u.begin = sync.OnceValue(u.create)
	return u
}

func markerOf(at place, id string) place {
	digest := sha256.Sum256([]byte(at.key + id))
	return at.sibling(fmt.Sprintf("%supload-%x", draftPrefix, digest[:12]))
}

// create is not cut off by a cancellation, which would leave an upload whose id we never learn.
func (u *upload) create() error {
	s, at, ctx := u.store, u.write.at, context.WithoutCancel(u.ctx)
	err := s.try(ctx, at, func(ctx context.Context, client *sdk.Client) error {
		created, err := client.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{
			Bucket: &at.bucket, Key: &at.key, Metadata: u.write.metadata(),
		})
		if err == nil {
			u.id = aws.ToString(created.UploadId)
		}
		return err
	})
	if err == nil {
		_, err = s.put(ctx, s.try, newWrite(markerOf(at, u.id), store.Precondition{}), nil)
	}
	return err
}

func (u *upload) count() int {
	if u == nil {
		return 0
	}
	return len(u.parts)
}

// send takes over the next part, which is a block of package mem.
func (u *upload) send(data []byte) error {
	at := u.write.at
	transfer := func(ctx context.Context, client *sdk.Client, number *int32) (*string, error) {
		done, err := client.UploadPart(ctx, &sdk.UploadPartInput{
			Bucket: &at.bucket, Key: &at.key, UploadId: &u.id, PartNumber: number, Body: bytes.NewReader(data),
		})
		if err != nil {
			return nil, err
		}
		return done.ETag, nil
	}
	return u.add(transfer, func() { mem.Put(data) })
}

// add starts on the next part, once there is room for one more. It returns an earlier part's failure.
func (u *upload) add(transfer func(context.Context, *sdk.Client, *int32) (etag *string, err error), done func()) error {
	select {
	case u.store.uploading <- struct{}{}:
	case <-u.ctx.Done():
		done()
		return context.Cause(u.ctx)
	}

	part := &types.CompletedPart{PartNumber: new(int32(len(u.parts) + 1))}
	u.parts = append(u.parts, part)
	u.sending.Add(1)
	task.Go(func() error {
		if err := u.begin(); err != nil {
			return err
		}
		return u.store.try(u.ctx, u.write.at, func(ctx context.Context, client *sdk.Client) (err error) {
			part.ETag, err = transfer(ctx, client, part.PartNumber)
			return err
		})
	}, func(err error) {
		if err != nil {
			u.fail(err)
		}
		done()
		<-u.store.uploading
		u.sending.Done()
	})
	return context.Cause(u.ctx)
}

// wait returns once every part is in the store, or one has failed.
func (u *upload) wait() error {
	if u == nil {
		return nil
	}
	u.sending.Wait()
	for _, part := range u.parts {
		if part.ETag == nil {
			u.fail(garbled("its answer has no ETag. " + endpointRemedy)) // An earlier cause stays.
		}
	}
	return context.Cause(u.ctx)
}

// complete gives the upload its key. It follows a wait that has succeeded, and fails as put does.
func (u *upload) complete(ctx context.Context) error {
	s, w := u.store, u.write
	input := sdk.CompleteMultipartUploadInput{
		Bucket: &w.at.bucket, Key: &w.at.key, UploadId: &u.id, MultipartUpload: &types.CompletedMultipartUpload{},
	}
	input.IfMatch, input.IfNoneMatch = w.conditions()
	for _, part := range u.parts {
		input.MultipartUpload.Parts = append(input.MultipartUpload.Parts, *part)
	}

	err := s.change(ctx, w.at, func(ctx context.Context, client *sdk.Client) error {
		done, err := client.CompleteMultipartUpload(ctx, &input, s.slowly)
		if err == nil && done.ETag == nil { // It sends its status before it starts on the work.
			return errUnfinished
		}
		return err
	})
	switch {
	case statusOf(err) == http.StatusPreconditionFailed, isAbsent(err) && w.when.Replaces != nil:
		_, err = s.landed(ctx, w, errLost)
	case codeOf(err) == "NoSuchUpload":
		_, err = s.landed(ctx, w, err)
	}

	if err == nil {
		marker := markerOf(w.at, u.id)
		u.id = ""
		_ = s.tidy(func(ctx context.Context) error { return s.try(ctx, marker, deletion(marker)) })
	}
	return err
}

var errUnfinished = errors.New("its answer ends before the result")

// abort stops the parts, and removes them from the store unless they were completed.
func (u *upload) abort() {
	if u == nil {
		return
	}
	u.fail(context.Canceled)
	u.sending.Wait()
	if id := u.id; id != "" {
		u.id = ""
		_ = u.store.tidy(func(ctx context.Context) error { return u.store.abort(ctx, u.write.at, id) })
	}
}

// abort removes an upload, and then its marker.
func (s *Store) abort(ctx context.Context, at place, id string) error {
	err := s.try(ctx, at, func(ctx context.Context, client *sdk.Client) error {
		_, err := client.AbortMultipartUpload(ctx, &sdk.AbortMultipartUploadInput{
			Bucket: &at.bucket, Key: &at.key, UploadId: &id,
		})
		return err
	})
	if err != nil && statusOf(err) != http.StatusNotFound {
		return err
	}
	return s.try(ctx, at, deletion(markerOf(at, id)))
}
