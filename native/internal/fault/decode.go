package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
)

// Only a decoder may call a file damaged. These functions are how it says so of failures that it
// does not word itself. Each must cover decoding alone: around a consumer's callback, it would blame
// the file for a bug of ours.

// Decoding puts a decoder's error down to the file's bytes. An error that has a kind, such as the
// store's or a cancellation, is returned as it is, also if the decoder has wrapped it. So is nil.
func Decoding(err error) error {
	switch {
	case err == nil || isClassified(err):
		return err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return Damaged("it ends too early")
	}
	return Damaged("cannot be decoded (%v)", err)
}

func isClassified(err error) bool {
	_, hasKind := errors.AsType[*Error](err)
	return hasKind || errors.Is(err, context.DeadlineExceeded) || From(err).Kind != Internal
}

// InLibrary runs a call into a decoder that is not ours, and returns its error or any panic of its
// as Decoding does.
func InLibrary(decode func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
		err = Decoding(err)
	}()
	return decode()
}

// BoundsAreDamage is deferred by a decoder of ours that leaves it to Go's bounds checks to notice bad
// bytes. It makes a failed check panic as Damaged, and lets every other panic go on.
func BoundsAreDamage() {
	cause := recover()
	if failure, ok := cause.(runtime.Error); ok && isOutOfBounds(failure) {
		panic(Decoding(failure))
	}
	if cause != nil {
		panic(cause)
	}
}

// isOutOfBounds goes by the message, as the runtime keeps the type of these errors to itself.
func isOutOfBounds(failure runtime.Error) bool {
	message := strings.TrimPrefix(failure.Error(), "runtime error: ")
	return strings.HasPrefix(message, "index out of range") ||
		strings.HasPrefix(message, "slice bounds out of range") ||
		strings.HasPrefix(message, "cannot convert slice with length")
}
