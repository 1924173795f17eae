package service_test

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func TestOnePersonIsOneWhoeverSignsFirst(t *testing.T) {
	local, other := &service.Account{User: "qa", Email: "qa@example.org"}, &service.Account{User: "owner", Email: "owner@example.org"}
	for _, twin := range []*service.Account{
		{User: "twin", Email: "QA@example.org"}, {User: "twin", Name: "qa@example.org"}, {User: "twin", Subject: "qa@example.org"},
		{User: "twin", Aliases: []string{"qa@example.org"}},
	} {
		if !local.SamePerson(twin) || !twin.SamePerson(local) || other.SamePerson(twin) || twin.SamePerson(other) {
			t.Errorf("%+v is not told apart rightly", twin)
		}
	}
}
