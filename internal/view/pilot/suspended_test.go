package pilot_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestASuspendedSignersGoCompletesNoDecision(t *testing.T) {
	s := newSite(t, storetest.SQLite(t)).begin()
	s.Person("security", "Security officer", "security")
	s.Person("second", "Second owner", "process-owner")
	result, _ := s.result()
	s.Must(s.SignDocument("security", result, evidence.Go))
	s.Must(s.SignDocument("second", result, evidence.Go))
	s.Must(s.Identity.Suspend("security"))
	s.refused(s.SignDocument("qa", result, evidence.Go), "Security officer can no longer sign as security")
}
