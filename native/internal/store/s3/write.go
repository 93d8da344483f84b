package s3

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/store"
)

// A write gives a key new content, under a precondition.
type write struct {
	at   place
	when store.Precondition
	// id goes into the object's metadata. If the answer to an attempt is lost, the next one fails its
	// precondition, and only this tells that from losing to another writer.
	id string
	// label is encoded, or empty.
	label string
}

const idKey = "br-write"

// errLost says that a write's precondition does not hold.
var errLost = errors.New("another writer came first")

func newWrite(at place, when store.Precondition) write {
	return write{at: at, when: when, id: rand.Text()}
}

func (w write) metadata() map[string]string {
	if w.label == "" {
		return map[string]string{idKey: w.id}
	}
	return map[string]string{idKey: w.id, labelKey: w.label}
}

func (w write) conditions() (ifMatch, ifNoneMatch *string) {
	switch {
	case w.when.Replaces != nil:
		return quoted(w.when.Replaces.ETag), nil
	case w.when.Absent:
		return nil, new("*")
	}
	return nil, nil
}

// A requester is Store.try or Store.change.
type requester func(context.Context, place, attempt) error

// put writes a whole object, and returns its version.
func (s *Store) put(ctx context.Context, request requester, w write, content []byte) (store.Version, error) {
	var etag *string
	attempts := 0
	err := request(ctx, w.at, func(ctx context.Context, client *sdk.Client) error {
		attempts++
		input := sdk.PutObjectInput{
			Bucket: &w.at.bucket, Key: &w.at.key, Body: bytes.NewReader(content), Metadata: w.metadata(),
		}
		input.IfMatch, input.IfNoneMatch = w.conditions()
		done, err := client.PutObject(ctx, &input)
		if err != nil {
			return err
		}
		if etag = done.ETag; etag == nil {
			return garbled("its answer has no ETag. " + endpointRemedy)
		}
		return nil
	})

	if statusOf(err) == http.StatusPreconditionFailed || isAbsent(err) && w.when.Replaces != nil {
		if err = errLost; attempts > 1 {
			etag, err = s.landed(ctx, w, errLost)
		}
	}
	return versionOf(int64(len(content)), etag), err
}

// landed returns the ETag of a write that an earlier attempt has made, and fails with otherwise if none has.
func (s *Store) landed(ctx context.Context, w write, otherwise error) (*string, error) {
	found, err := s.head(ctx, w.at)
	switch {
	case isAbsent(err), err == nil && found.Metadata[idKey] != w.id:
		return nil, otherwise
	case err != nil:
		return nil, err
	}
	return found.ETag, nil
}
