package local

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
)

const draftPrefix = ".br-draft-"

// The disk is asked to start on what is written each time that this much has been added,
// so that Seal has less to wait for.
const writebackBytes = 4 << 20

// A draft is written under a hidden name beside its path, which its errors name.
type draft struct {
	ctx     context.Context // for Write, which can take none
	store   *Store
	path    string
	when    store.Precondition
	label   string
	hidden  string // empty once committed or discarded
	fd      int    // -1 once closed
	pending int    // bytes that the disk has not been asked to start on
}

// Create implements store.Store. It makes the file's directory if need be.
func (s *Store) Create(ctx context.Context, path string, when store.Precondition) (store.Draft, error) {
	dir := filepath.Dir(path)
	if _, err := s.makeDir(ctx, dir); err != nil {
		return nil, err
	}
	d := &draft{ctx: ctx, store: s, path: path, when: when, hidden: filepath.Join(dir, draftPrefix+rand.Text())}
	err := s.confined(ctx, "create", path, func() (err error) {
		d.fd, err = unix.Open(d.hidden, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o666)
		return err
	})
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *draft) Write(data []byte) (int, error) {
	for done := 0; done < len(data); {
		var n int
		err := d.store.do(d.ctx, "write", d.path, func() (err error) {
			n, err = unix.Write(d.fd, data[done:])
			return err
		})
		if err != nil {
			return done, err
		}
		done += n
	}
	if d.pending += len(data); d.pending >= writebackBytes {
		startWriteback(d.fd)
		d.pending = 0
	}
	return len(data), nil
}

func (d *draft) Seal(ctx context.Context) error {
	if d.fd < 0 {
		return nil
	}
	d.attachLabel()
	if err := d.store.do(ctx, "sync", d.path, func() error { return unix.Fsync(d.fd) }); err != nil {
		return err
	}
	return d.store.do(ctx, "close", d.path, func() error {
		// The descriptor is gone even if a signal interrupts this, and its number may already be another's.
		fd := d.fd
		d.fd = -1
		if err := unix.Close(fd); err != unix.EINTR {
			return err
		}
		return nil
	})
}

func (d *draft) Commit(ctx context.Context) error {
	err := d.Seal(ctx)
	switch {
	case err != nil:
	case d.when.Replaces != nil:
		err = d.replace(ctx)
	case d.when.Absent:
		err = d.link(ctx)
	default:
		err = d.rename(ctx)
	}
	if err != nil {
		return err
	}
	d.hidden = ""
	return d.store.syncParent(ctx, d.path)
}

func (d *draft) rename(ctx context.Context) error {
	return d.store.do(ctx, "rename", d.path, func() error { return unix.Rename(d.hidden, d.path) })
}

// link takes a name that is free. Unlike a rename, it fails if the name is not.
func (d *draft) link(ctx context.Context) error {
	err := d.store.do(ctx, "link", d.path, func() error { return unix.Link(d.hidden, d.path) })
	if fault.HasErrno(err, syscall.EEXIST) {
		return store.Conflict(d.path)
	}
	if err == nil {
		_ = unix.Unlink(d.hidden) // The next writer sweeps up what this leaves.
	}
	return err
}

// replace renames over the expected version only. Those who race for it queue on that version's own
// lock, and all but the first then find another at the path.
func (d *draft) replace(ctx context.Context) error {
	old, err := d.store.Open(ctx, d.path, d.when.Replaces)
	if fault.Missing(err) || fault.Is(err, fault.Changed) {
		return store.Conflict(d.path)
	}
	if err != nil {
		return err
	}
	defer old.Close()
	fd := old.(*object).fd
	defer unix.Flock(fd, unix.LOCK_UN)

	version, isCurrent, err := d.store.flock(ctx, fd, d.path, unix.LOCK_EX)
	if err != nil {
		return err
	}
	if !isCurrent || version != *d.when.Replaces {
		return store.Conflict(d.path)
	}
	return d.rename(ctx)
}

func (d *draft) Discard() {
	if d.fd >= 0 {
		_ = unix.Close(d.fd)
	}
	if d.hidden != "" {
		_ = unix.Unlink(d.hidden)
	}
	d.fd, d.hidden = -1, ""
}
