package mem

import "golang.org/x/sys/unix"

// preferHugePages is advice: a kernel that declines it is only slower.
func preferHugePages(region []byte) { _ = unix.Madvise(region, unix.MADV_HUGEPAGE) }
