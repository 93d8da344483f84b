package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
)

func wantDamage(t *testing.T, err error, start string) {
	t.Helper()
	if err == nil || err.Error() != Damaged("%s", start).Message {
		t.Errorf("got %v, want damage that says %q", err, start)
	}
}

func TestDecodingBlamesTheFile(t *testing.T) {
	wantDamage(t, Decoding(io.EOF), "it ends too early")
	wantDamage(t, Decoding(fmt.Errorf("gzip: %w", io.ErrUnexpectedEOF)), "it ends too early")
	wantDamage(t, Decoding(errors.New("bad magic")), "cannot be decoded (bad magic)")
}

func TestDecodingKeepsWhatHasAKind(t *testing.T) {
	for _, cause := range []error{
		context.Canceled,
		context.DeadlineExceeded,
		Request("read", "a", syscall.EIO),
		TooBig("one page", 1<<30),
		New(Internal, "a bug"),
	} {
		wrapped := fmt.Errorf("library: %w", cause)
		if got := Decoding(wrapped); got != wrapped {
			t.Errorf("%v became %v", wrapped, got)
		}
		if got := InLibrary(func() error { panic(cause) }); got != cause {
			t.Errorf("a panic with %v became %v", cause, got)
		}
	}
	if Decoding(nil) != nil || InLibrary(func() error { return nil }) != nil {
		t.Error("success became an error")
	}
}

func TestAnyPanicOfALibraryIsDamage(t *testing.T) {
	wantDamage(t, InLibrary(func() error { panic("no such type") }), "cannot be decoded (no such type)")
	wantDamage(t, InLibrary(func() error { return io.EOF }), "it ends too early")
}

func TestOnlyBoundsChecksOfOursAreDamage(t *testing.T) {
	var short []byte
	var missing map[int]int
	for name, c := range map[string]struct {
		decode  func()
		damaged bool
	}{
		"index":      {func() { _ = short[3] }, true},
		"slice":      {func() { _ = short[3:] }, true},
		"conversion": {func() { _ = [4]byte(short) }, true},
		"nil map":    {func() { missing[0] = 1 }, false},
		"division":   {func() { _ = 1 / len(short) }, false},
		"text":       {func() { panic("index out of range") }, false},
	} {
		err := Guard(func() error {
			defer BoundsAreDamage()
			c.decode()
			return nil
		})
		if err == nil || strings.Contains(err.Error(), "is damaged") != c.damaged {
			t.Errorf("%s: %v", name, err)
		}
	}
}
