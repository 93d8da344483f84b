package s3

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"

	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"basalticred/native/internal/mem"
	"basalticred/native/internal/store"
)

// A draft goes to the store in parts while it is written, and Commit completes that upload. One that
// is smaller than a part waits in memory if there is room, and is committed by a single request.
type draft struct {
	ctx    context.Context // for Write, which can take none
	store  *Store
	write  write
	buffer []byte  // of package mem: what has not been handed to the upload
	upload *upload // nil until there is a first part
	sealed bool
	held   int64 // of the store's room
}

// Create implements store.Store.
func (s *Store) Create(ctx context.Context, name string, when store.Precondition) (store.Draft, error) {
	at, err := s.locateFile(name)
	if err != nil {
		return nil, err
	}
	if err := s.explain("create", at, ctx.Err()); err != nil {
		return nil, err
	}
	return &draft{ctx: ctx, store: s, write: newWrite(at, when)}, nil
}

func (d *draft) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		// Parts double with each thousand, so that the ten thousand that an upload may have are enough.
		size := d.store.partBytes << (d.upload.count() / 1000)
		n := min(len(rest), size-len(d.buffer))
		if len(d.buffer)+n > size/4 {
			d.buffer = mem.Grow(d.buffer, size-len(d.buffer))
		}
		d.buffer, rest = mem.Append(d.buffer, rest[:n]...), rest[n:]
		if len(d.buffer) == size {
			if err := d.sendPart(); err != nil {
				return len(data) - len(rest), err
			}
		}
	}
	return len(data), nil
}

func (d *draft) sendPart() error {
	if d.upload == nil {
		d.upload = d.store.newUpload(d.ctx, d.write)
	}
	part := d.buffer
	d.buffer = nil
	return d.store.explain("write", d.write.at, d.upload.send(part))
}

func (d *draft) Seal(ctx context.Context) error {
	if !d.sealed {
		d.sealed = true
		if len(d.buffer) > 0 && (d.upload != nil || !d.hold()) {
			if err := d.sendPart(); err != nil {
				return err
			}
		}
	}
	return d.store.explain("write", d.write.at, cmp.Or(d.upload.wait(), ctx.Err()))
}

// hold reports whether there is room for the buffer to wait in memory.
func (d *draft) hold() bool {
	size := int64(cap(d.buffer))
	if d.store.room.Add(-size) < 0 {
		d.store.room.Add(size)
		return false
	}
	d.held = size
	return true
}

func (d *draft) Commit(ctx context.Context) error {
	s, w := d.store, d.write
	d.sealed = d.sealed || d.upload == nil // It will not be waiting, so it needs no room.
	if err := d.Seal(ctx); err != nil {
		return err
	}
	if w.when != (store.Precondition{}) {
		if err := s.checkConditions(ctx, w.at, d.upload != nil); err != nil {
			return err
		}
	}

	var err error
	if d.upload != nil {
		err = d.upload.complete(ctx)
	} else {
		_, err = s.put(ctx, s.change, w, d.buffer)
	}
	if err == errLost {
		return store.Conflict(w.at.String())
	}
	return s.explain("write", w.at, err)
}

func (d *draft) Discard() {
	d.upload.abort()
	mem.Put(d.buffer)
	d.store.room.Add(d.held)
	d.buffer, d.held = nil, 0
}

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
