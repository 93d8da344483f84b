// Package fault gives every error a kind, which Python turns into an exception class.
package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
)

// A Kind names the Python exception that an Error becomes.
type Kind string

// The kinds of error.
const (
	Rule      Kind = "rule"      // a rule cannot be parsed or bound
	Value     Kind = "value"     // a bad argument or an unsupported format
	IO        Kind = "io"        // a missing, unreadable or damaged file; Errno refines it
	Mismatch  Kind = "mismatch"  // a sound file is not what the call needs: both IO and Value
	Memory    Kind = "memory"    // one row or page cannot fit in the budget
	Cancelled Kind = "cancelled" // the caller gave up
	Internal  Kind = "internal"  // a bug of ours
)

// An Error is a failure in the form that crosses to Python.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	Errno   int    `json:"errno,omitempty"`
	// Path is set once Message names the file, so that it is named only once.
	Path string `json:"path,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// New returns an error of the given kind.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Errno returns an IO error that Python raises as the OSError subclass for errno.
func Errno(errno syscall.Errno, path, format string, args ...any) *Error {
	return &Error{Kind: IO, Errno: int(errno), Path: path, Message: fmt.Sprintf(format, args...)}
}

// Damaged reports bytes that break their format's rules.
func Damaged(format string, args ...any) *Error {
	return New(IO, "%s. The file is damaged or incomplete: restore it or write it again",
		fmt.Sprintf(format, args...))
}

// TooBig reports one indivisible thing that is larger than the budget lets a call hold.
func TooBig(what string, size int64) *Error {
	return New(Memory, "%s needs %d MB, which does not fit in the RAM budget. Raise BASALTIC_RED_MAX_RAM_GB",
		what, size>>20+1)
}

// From classifies any error. One without a kind is Internal.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if errors.Is(err, context.Canceled) {
		return New(Cancelled, "the call was cancelled")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		if inPath, ok := errors.AsType[*fs.PathError](err); ok {
			return Errno(errno, inPath.Path, "%s: cannot %s: %v", inPath.Path, inPath.Op, errno)
		}
		return Errno(errno, "", "%v", err)
	}
	return New(Internal, "%v", err)
}

// Is reports whether err has the given kind.
func Is(err error, kind Kind) bool { return err != nil && From(err).Kind == kind }

// InFile names the file that was being read when err arose. An error without a
// kind, a decoder's panic included, is put down to the file's bytes.
func InFile(path string, err error) error {
	if err == nil {
		return nil
	}
	named := *From(err)
	switch {
	case named.Path != "" || named.Kind == Cancelled || named.Kind == Rule:
		return &named
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		named = *Damaged("it ends too early")
	case named.Kind == Internal:
		named = *Damaged("cannot be decoded (%s)", named.Message)
	}
	named.Path, named.Message = path, path+": "+named.Message
	return &named
}

// Guard runs fn and returns its panic, if any, as an error. Decoders rely on it:
// they panic with an *Error, or on a bounds check, when the bytes make no sense.
func Guard(fn func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = New(Internal, "%v", cause)
		}
	}()
	return fn()
}
