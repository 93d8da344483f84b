package s3

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A witness is a local file that a lock's holder keeps under flock. If the next writer finds it and can lock it,
// the holder is dead, and its lease need not be waited for. Without one, all that is lost is that shortcut.
type witness struct{ file *os.File }

// witnessPath has the host in it, since not every shared file system tells one machine of another's locks.
func witnessPath(dir, holder string) string {
	host, _ := os.Hostname() // Any name will do, as long as it is always the same.
	digest := sha256.Sum256([]byte(host + "/" + holder))
	return filepath.Join(dir, fmt.Sprintf("basaltic-red-lock-%x", digest[:12]))
}

// newWitness returns nil if there can be none.
func newWitness(dir, holder string) *witness {
	file, err := os.OpenFile(witnessPath(dir, holder), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil
	}
	w := &witness{file}
	if unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		w.end(true)
		return nil
	}
	return w
}

// end leaves the file to tell of a lock that could not be removed.
func (w *witness) end(isLockGone bool) {
	if w == nil {
		return
	}
	if isLockGone {
		_ = os.Remove(w.file.Name())
	}
	// Closing alone would leave the flock with any process that was forked meanwhile.
	_ = unix.Flock(int(w.file.Fd()), unix.LOCK_UN)
	_ = w.file.Close()
}

func isDead(dir, holder string) bool {
	file, err := os.Open(witnessPath(dir, holder))
	if err != nil {
		return false
	}
	defer file.Close()
	return unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil
}

func dismissWitness(dir, holder string) { _ = os.Remove(witnessPath(dir, holder)) }
