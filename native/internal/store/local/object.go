package local

import (
	"context"
	"time"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/store"
)

// An object is never mapped, as a mapped file that shrinks ends the process.
type object struct {
	store   *Store
	path    string
	fd      int
	version store.Version
}

// Open implements store.Store.
func (s *Store) Open(ctx context.Context, path string, expected *store.Version) (store.Object, error) {
	o := &object{store: s, path: path}
	err := s.confined(ctx, "open", path, func() (err error) {
		// Without O_NONBLOCK, opening a pipe would wait for a writer.
		o.fd, err = unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
		return err
	})
	if err != nil {
		return nil, err
	}

	info, err := o.stat(ctx)
	switch {
	case err != nil:
	case info.Kind != store.Regular:
		err = store.NotAFile(path)
	case expected != nil && *expected != info.Version:
		err = store.ErrChanged
	}
	if err != nil {
		o.Close()
		return nil, err
	}
	o.version = info.Version
	awaitTick(o.version)
	return o, nil
}

// A file system's clock may tick this rarely.
const clockTick = 10 * time.Millisecond

// awaitTick waits until a further write could no longer get a file's present modification time.
// Reading after that, and then finding the same time, proves that there was no write.
func awaitTick(v store.Version) {
	if age := time.Since(time.Unix(0, v.MtimeNs)); age.Abs() < clockTick {
		time.Sleep(clockTick - age)
	}
}

func (o *object) stat(ctx context.Context) (store.Info, error) {
	var raw unix.Stat_t
	err := o.store.do(ctx, "stat", o.path, func() error { return unix.Fstat(o.fd, &raw) })
	return infoOf(&raw), err
}

func (o *object) Version() store.Version { return o.version }

func (o *object) Read(ctx context.Context, dst []byte, offset int64) error {
	for len(dst) > 0 {
		var n int
		err := o.store.do(ctx, "read", o.path, func() (err error) {
			n, err = unix.Pread(o.fd, dst, offset)
			return err
		})
		if err != nil {
			return err
		}
		if n == 0 { // It is shorter than it was.
			return store.ErrChanged
		}
		dst, offset = dst[n:], offset+int64(n)
	}

	// A write sets the time before it changes a byte, so looking afterwards misses none.
	info, err := o.stat(ctx)
	if err == nil && info.Version != o.version {
		return store.ErrChanged
	}
	return err
}

func (o *object) Close() { _ = unix.Close(o.fd) }
