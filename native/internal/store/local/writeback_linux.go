package local

import "golang.org/x/sys/unix"

// startWriteback is advice: any failure to write shows again in the fsync that follows.
func startWriteback(fd int) { _ = unix.SyncFileRange(fd, 0, 0, unix.SYNC_FILE_RANGE_WRITE) }
