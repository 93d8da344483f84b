package local

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"
)

// A label is kept in this extended attribute. That outlasts a program's writing over the file in place,
// so it starts with the version that it is about.
const labelAttribute = "user.basaltic_red.label"

const maxLabelBytes = 16 << 10

func labelPrefix(raw *unix.Stat_t) string {
	version := infoOf(raw).Version
	return fmt.Sprintf("%d %d ", version.Size, version.MtimeNs)
}

// Label implements store.Draft.
func (d *draft) Label(text string) { d.label = text }

// attachLabel follows the last write. A file system may have no such attributes, or no room for this one.
func (d *draft) attachLabel() {
	var raw unix.Stat_t
	if d.label != "" && unix.Fstat(d.fd, &raw) == nil {
		_ = unix.Fsetxattr(d.fd, labelAttribute, []byte(labelPrefix(&raw)+d.label), 0)
	}
}

// Label implements store.Store.
func (s *Store) Label(ctx context.Context, path string) (label string, err error) {
	err = s.confined(ctx, "open", path, func() error {
		var raw unix.Stat_t
		if err := unix.Stat(path, &raw); err != nil {
			return err
		}
		value := make([]byte, maxLabelBytes)
		n, err := unix.Getxattr(path, labelAttribute, value)
		if err == unix.EIO || err == unix.EINTR {
			return err
		}
		if text, isCurrent := strings.CutPrefix(string(value[:max(n, 0)]), labelPrefix(&raw)); err == nil && isCurrent {
			label = text
		}
		return nil
	})
	return label, err
}
