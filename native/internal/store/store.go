// Package store is the library's only way to stored files. It says what a store is, and builds on that
// what readers and writers need. The stores themselves are in the packages below it, and
// package storetest holds them all to the same behaviour.
//
// A key names a file or a directory, with slashes. Every error of a store has a kind of package fault.
package store

import (
	"context"
	"encoding/binary"
	"io"
	"syscall"

	"basalticred/native/internal/fault"
)

// A Store holds files. Any number of goroutines may use it at once.
type Store interface {
	// Resolve returns the one key that a name and all of its aliases stand for, whether that exists or not.
	Resolve(ctx context.Context, name string) (string, error)
	// Stat describes what a key leads to, which is never a link.
	Stat(ctx context.Context, key string) (Info, error)
	// List returns what lies directly in a directory, in no particular order. A file's version can cost
	// a request of its own, so only those for which versioned returns true are sure to have one.
	List(ctx context.Context, dir string, versioned func(name string) bool) ([]Entry, error)
	// Open opens the present version of a file. Given the one that is expected, it may save a request:
	// it then fails with ErrChanged, or else the first read does, if the file has another.
	Open(ctx context.Context, key string, expected *Version) (Object, error)
	// Create starts a draft, which takes the key only when it is committed and the precondition holds.
	Create(ctx context.Context, key string, when Precondition) (Draft, error)
	// Label returns what a file's draft was labelled with, or "" if it has no label or has changed since.
	Label(ctx context.Context, key string) (string, error)
	// Move gives a file another key durably, and replaces what that had. It shows there whole or not at all.
	// A kill may leave it at both keys, but never at neither.
	Move(ctx context.Context, from, to string) error
	// Remove deletes a file durably. One that is not there is no error.
	Remove(ctx context.Context, key string) error
	// Lock takes a directory, which need not exist, for one writer. It does not wait: see Locked.
	Lock(ctx context.Context, dir string) (Lock, error)
	// DiskPath returns the path at which another library can read a file, or "" if it is not on a disk.
	DiskPath(key string) string
}

// A Version tells one content of a file from another. It has a time on a disk, and an ETag in an object store.
type Version struct {
	Size    int64  `json:"size"`
	MtimeNs int64  `json:"mtime_ns"`
	ETag    string `json:"etag,omitempty"`
}

// MtimeMs returns the time of the last change in Unix milliseconds.
func (v Version) MtimeMs() int64 { return v.MtimeNs / 1e6 }

// Append appends bytes that tell the version from any other, for a digest.
func (v Version) Append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, uint64(v.Size)), uint64(v.MtimeNs))
	return append(append(dst, v.ETag...), 0)
}

// A Kind is what a key names.
type Kind uint8

// The kinds.
const (
	Regular Kind = iota + 1
	Directory
	Link
	Special // such as a pipe or a device
)

// Info describes what a key names.
type Info struct {
	Kind    Kind
	Version Version
}

// An Entry is one name in a directory.
type Entry struct {
	Name string
	Info
}

// An Object is one version of a file, open for any number of goroutines to read.
//
// INVARIANT: a read gives bytes of that version, or fails with ErrChanged.
type Object interface {
	Version() Version
	// Read fills dst from offset. The range must lie within the file.
	Read(ctx context.Context, dst []byte, offset int64) error
	Close()
}

// ErrChanged says that a file is no longer the version that was opened.
var ErrChanged = fault.New(fault.Changed, "it changed while it was being read. Try again once it is complete")

// A Draft is a file being written, which no listing shows as data. It takes its key whole, or not at all.
type Draft interface {
	// Write only hands the bytes over. Waiting until they are safe is left to Seal.
	io.Writer
	// Label has a short text kept beside the bytes, where no listing or reader meets it. It comes before the first
	// Write. A store may be unable to keep it, and Move need not.
	Label(text string)
	// Seal ends the writing, and makes the bytes durable. It may be called again.
	Seal(ctx context.Context) error
	// Commit seals the draft, and gives it its key.
	Commit(ctx context.Context) error
	// Discard removes the draft, unless it was committed.
	Discard()
}

// A Precondition says what a key must name for a draft to take it. The zero value allows anything.
// If it does not hold, Commit fails with the error Conflict.
type Precondition struct {
	// Absent demands that there is no file.
	Absent bool
	// Replaces, unless nil, demands a file of that version.
	Replaces *Version
}

// Holds reports whether the precondition allows a key's present version, which is nil if there is no file.
func (p Precondition) Holds(present *Version) bool {
	if p.Replaces != nil {
		return present != nil && *present == *p.Replaces
	}
	return !p.Absent || present == nil
}

// Conflict is the error for a precondition that does not hold.
func Conflict(key string) error {
	return fault.Refuse(syscall.EEXIST, key, "another writer has written %s meanwhile. Try again", key)
}

// NotAFile is the error for opening something else than a file.
func NotAFile(key string) error {
	return fault.Refuse(syscall.EINVAL, key, "%s is a directory or a device, where a file is needed", key)
}

// OutsideRoot is the error for a key that the data root forbids.
func OutsideRoot(key, root string) error {
	return fault.Refuse(syscall.EACCES, key,
		"Path traversal denied: %s lies outside BASALTIC_RED_DATA_ROOT (%s)", key, root)
}
