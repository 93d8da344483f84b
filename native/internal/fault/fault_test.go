package fault

import (
	"context"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"
)

func TestOnlyAFilesOwnTroubleIsSkipped(t *testing.T) {
	var absent map[string]int
	for name, c := range map[string]struct {
		err       error
		kind      Kind
		skippable bool
	}{
		"damage":           {Damaged("it is cut off"), Unreadable, true},
		"a missing file":   {Request("open", "a", syscall.ENOENT), Store, true},
		"a forbidden file": {Request("open", "a", syscall.EACCES), Store, true},
		"another file":     {Request("create", "b", syscall.EACCES), Store, false},
		"a bad disk":       {Request("read", "a", syscall.EIO), Store, false},
		"a busy server":    {Request("read", "a", errors.New("503")), Store, false},
		"a body cut short": {Request("read", "a", io.ErrUnexpectedEOF), Store, false},
		"a deadline":       {context.DeadlineExceeded, Store, false},
		"a cancellation":   {Request("read", "a", context.Canceled), Cancelled, false},
		"the data root":    {Refuse(syscall.EACCES, "a", "outside"), Refused, false},
		"no kind":          {io.EOF, Internal, false},
		"a nil map":        {Guard(func() error { absent["a"]++; return nil }), Internal, false},
	} {
		err := InFile("a", c.err)
		if !Is(err, c.kind) || Skippable(err, "a") != c.skippable {
			t.Errorf("%s: %v is of kind %s, and skippable is %t", name, err, From(err).Kind, Skippable(err, "a"))
		}
		if strings.Contains(err.Error(), "damaged") != (c.kind == Unreadable) ||
			strings.Contains(err.Error(), "fault of basaltic-red") != (c.kind == Internal) {
			t.Errorf("%s: the wrong party is blamed in %q", name, err)
		}
	}
}
