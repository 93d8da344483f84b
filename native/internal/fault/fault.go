// Package fault says of every error whose fault it is: the caller's, a file's, the store's or ours.
// Python turns its kind into an exception class.
package fault

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strings"
	"syscall"
)

// A Kind says whose fault an Error is.
type Kind string

// The caller's faults.
const (
	Rule     Kind = "rule"     // a rule cannot be parsed or bound
	Value    Kind = "value"    // a bad argument or an unsupported format
	Refused  Kind = "refused"  // a path that must not be used so; Errno says why
	Mismatch Kind = "mismatch" // a sound file is not what the call needs
	Memory   Kind = "memory"   // one row or page cannot fit in the budget
)

// A file's faults.
const (
	Unreadable Kind = "unreadable" // its bytes break their format's rules or our limits, as only a decoder can tell
	Changed    Kind = "changed"    // the version that was being read is gone
	Misfit     Kind = "misfit"     // its columns cannot be given the types or the schema that were asked for
)

// The other kinds.
const (
	Store     Kind = "store"     // a request failed; Errno may say why
	Cancelled Kind = "cancelled" // the caller gave up
	Internal  Kind = "internal"  // a bug of ours
)

// An Error is a failure with its kind. It can be sent from a worker to its coordinator as JSON.
type Error struct {
	Kind Kind `json:"kind"`
	// Message may name options, as Option writes them.
	Message string `json:"message"`
	Errno   int    `json:"errno,omitempty"`
	// Path is set once Message names the file, so that it is named only once.
	Path string `json:"path,omitempty"`
	// Systemic is set if Errno is about a whole store, as for a missing bucket or wrong keys, and not about Path.
	Systemic bool `json:"systemic,omitempty"`
}

func (e *Error) Error() string { return Word(e.Message).Python }

// New returns an error of the given kind.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Refuse returns an error about a path of the caller's, which Python raises as the OSError subclass for errno.
func Refuse(errno syscall.Errno, path, format string, args ...any) *Error {
	return &Error{Kind: Refused, Errno: int(errno), Path: path, Message: fmt.Sprintf(format, args...)}
}

// Request reports that a store could not do op on a key. A cause that has a kind keeps it.
func Request(op, key string, cause error) *Error {
	if known := From(cause); known.Kind != Internal {
		return known
	}
	errno, _ := errors.AsType[syscall.Errno](cause)
	if errno != 0 {
		cause = errno
	}
	return &Error{Kind: Store, Errno: int(errno), Path: key, Message: fmt.Sprintf("%s: cannot %s: %v", key, op, cause)}
}

// Damaged reports bytes that break their format's rules.
func Damaged(format string, args ...any) *Error {
	return New(Unreadable, "%s. The file is damaged or incomplete: restore it or write it again",
		fmt.Sprintf(format, args...))
}

// TooBig reports one indivisible thing that is larger than the budget lets a call hold.
func TooBig(what string, size int64) *Error {
	return New(Memory, "%s needs %d MB, which does not fit in the RAM budget. Raise BASALTIC_RED_MAX_RAM_GB",
		what, size>>20+1)
}

// From classifies any error. One without a kind is ours.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	switch {
	case errors.Is(err, context.Canceled):
		return New(Cancelled, "the call was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		return &Error{Kind: Store, Errno: int(syscall.ETIMEDOUT), Message: "the store did not answer in time"}
	}
	return New(Internal, "internal error (%v). This is a fault of basaltic-red, and not of your data", err)
}

// Is reports whether err has the given kind.
func Is(err error, kind Kind) bool { return err != nil && From(err).Kind == kind }

// HasErrno reports whether err has one of the error numbers.
func HasErrno(err error, numbers ...syscall.Errno) bool {
	for _, number := range numbers {
		if err != nil && From(err).Errno == int(number) {
			return true
		}
	}
	return false
}

// Missing reports whether err says that a file, or a directory above it, does not exist.
func Missing(err error) bool {
	return HasErrno(err, syscall.ENOENT, syscall.ENOTDIR) && !From(err).Systemic
}

// IsSystemic reports whether err says nothing about the file that it arose in: the store has failed,
// or we have, or the call was cancelled. Such a file may be read without trouble the next time, so no
// call may draw a conclusion about it, or go on without it.
func IsSystemic(err error) bool {
	absent := Missing(err) || HasErrno(err, syscall.EACCES, syscall.EPERM)
	return Is(err, Store) && !absent || Is(err, Internal) || Is(err, Cancelled) || err != nil && From(err).Systemic
}

// Skippable reports whether the file at path is at fault, gone or forbidden, so that a call may go on with the others.
func Skippable(err error, path string) bool {
	atFault := Is(err, Unreadable) || Is(err, Changed) || Is(err, Misfit)
	return (atFault || Is(err, Store) && !IsSystemic(err)) && From(err).Path == path
}

// InFile names the file that was being read when err arose.
func InFile(path string, err error) error {
	if err == nil {
		return nil
	}
	named := *From(err)
	if named.Path == "" && named.Kind != Cancelled && named.Kind != Rule {
		named.Path, named.Message = path, path+": "+named.Message
	}
	return &named
}

// Guard runs fn and returns its panic, if any, as an error. Decoders rely on it:
// they panic with an *Error when the bytes make no sense.
func Guard(fn func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case runtime.Error:
			err = fmt.Errorf("%w, at %s", cause, panicSite())
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	return fn()
}

// panicSite returns where the panic that is being recovered began, which is all that a report of a bug has to go by.
func panicSite() string {
	callers := make([]uintptr, 16)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, "runtime.") && !strings.Contains(frame.File, "/fault/") {
			return fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
}
