package s3

import (
	"cmp"
	"context"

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
