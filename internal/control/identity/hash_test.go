package identity

import (
	"errors"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestFloodOfSignInsDoesNotHoldUpSigners(t *testing.T) {
	s := New(storetest.Open(t, storetest.SQLite(t)))
	s.strangers.hashing <- struct{}{}
	for range cap(s.strangers.waiting) {
		s.strangers.waiting <- struct{}{}
	}
	if _, err := s.SignIn(t.Context(), "reviewer", "a guess"); !errors.Is(err, ErrBusy) {
		t.Errorf("one more sign-in got %v", err)
	}
	if err := s.Authenticate(t.Context(), "reviewer", "reviewer", "a guess"); !errors.Is(err, ErrWrong) {
		t.Errorf("a signer's password was not looked at: %v", err)
	}
}
