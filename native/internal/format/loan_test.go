package format

import (
	"errors"
	"io"
	"strings"
	"testing"
)

type failingFile struct{ err error }

func (f failingFile) ReadAt([]byte, int64) (int, error) { return 0, f.err }

func TestALoanKeepsTheErrorThatADecoderHides(t *testing.T) {
	outage := errors.New("503")
	for _, report := range []error{nil, errors.New("bad magic")} {
		loan := Lend(failingFile{outage}, 10)
		err := loan.Decode(func() error {
			_, _ = io.ReadAll(loan.Reader())
			return report
		})
		if err != outage {
			t.Errorf("a decoder that reports %v made it %v", report, err)
		}
	}
}

func TestReadingPastTheEndOfALoanIsDamage(t *testing.T) {
	loan := Lend(strings.NewReader("short"), 5)
	err := loan.Decode(func() error {
		_, err := io.ReadFull(loan.Reader(), make([]byte, 6))
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "it ends too early") {
		t.Error(err)
	}
}
