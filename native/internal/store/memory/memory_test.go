package memory

import (
	"errors"
	"maps"
	"testing"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(*testing.T) (store.Store, string) { return New(), "/lake" })
}

func TestRequestsAreCountedAndCanFail(t *testing.T) {
	s := New()
	s.Put("/a", "abc")
	s.Inject = func(op, _ string) error {
		if op == "read" {
			return errors.New("503")
		}
		return nil
	}
	object, err := s.Open(t.Context(), "/a", nil)
	if err == nil {
		err = object.Read(t.Context(), make([]byte, 1), 0)
	}
	if !fault.Is(err, fault.Store) || err.Error() != "/a: cannot read: 503" {
		t.Errorf("got the error %v", err)
	}
	if got := s.Requests(); !maps.Equal(got, map[string]int{"open": 1, "read": 1}) {
		t.Errorf("counted %v", got)
	}
}
