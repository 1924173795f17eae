package service_test

import (
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/ledger/service"
)

func TestAStarterIsKnownByAnyFormOfTheirName(t *testing.T) {
	state := service.State{Accounts: map[string]*service.Account{
		"qa":      {User: "qa", Name: "QA reviewer", Email: "quality@example.com"},
		"qa-1f":   {User: "qa-1f", Name: "Quality", Issuer: "https://login.example.com", Subject: "s-1", Aliases: []string{"qa"}},
		"owner":   {User: "owner", Name: "Process owner"},
		"owner-2": {User: "owner-2", Name: "Process owner"},
	}}
	for starter, want := range map[string]string{
		"QA":                         "qa qa-1f",
		"s-1":                        "qa qa-1f",
		"quality":                    "qa qa-1f",
		"mailto:quality@example.com": "qa qa-1f",
		`CORP\owner`:                 "owner",
		"owner@example.com":          "owner",
		"owner-2":                    "owner-2",
		"quality@example.org":        "qa qa-1f", // the second has no address to tell it apart by
		"scheduler":                  "",
		"":                           "",
	} {
		var got []string
		for _, user := range []string{"qa", "qa-1f", "owner", "owner-2"} {
			if state.MayHaveStarted(state.Accounts[user], starter) {
				got = append(got, user)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q stands for %q, want %q", starter, got, want)
		}
	}
	alone := service.State{}
	if alone.MayHaveStarted(state.Accounts["qa"], "quality@example.org") {
		t.Error("an address in another domain bars the holder")
	}
}
