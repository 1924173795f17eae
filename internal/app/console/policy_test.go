package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/app/console"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/dev/rig"
	"github.com/holdpoint/holdpoint/internal/dev/storetest"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
)

func (s *site) signPolicy(user, decision string) {
	state, err := s.Store.Service(s.t.Context())
	s.Must(err)
	s.Must(gatetest.Sign(s.Gate, user, evidence.Statement{
		Act: evidence.ActPolicy, Subject: evidence.Subject{Entry: state.Proposal.Entry}, Decision: decision,
		Reason: "Closing can be undone.", Reference: "CC-2027-014",
	}))
}

func TestAProposalWhoseAdopterHasLeftAsksToBeAdoptedAgain(t *testing.T) {
	t.Parallel()
	s := newDesk(t)
	s.Must(s.Gate.Propose("owner", rig.ParsePolicy(t, looser), "next.yaml"))
	s.signPolicy("owner", evidence.Adopt)
	reviewer := s.as("reviewer")
	reviewer.get("/").shows("waits for its second signature")
	s.Must(s.Identity.Disable("owner"))
	reviewer.get("/").shows("waits for two signatures")
	shown := reviewer.get("/policy/proposal").shows("adopt it again", "Process owner adopted it, and can no longer sign.").
		omits("Waiting for a second person")
	if !shown.offers(evidence.Adopt) || shown.offers(evidence.Approve) {
		t.Error("the page must offer an adoption, and no approval")
	}
}

func TestThePolicyInForceIsDownloadedAndComparedWithTheHostsFile(t *testing.T) {
	t.Parallel()
	s, file := newDesk(t), filepath.Join(t.TempDir(), "policy.yaml")
	server := httptest.NewServer(console.New(console.Config{Store: s.Store, Gate: s.Gate, Identity: s.Identity, PolicyFile: file}))
	defer server.Close()
	s.url = server.URL
	reviewer := s.as("reviewer")
	withFile := func(source string) page {
		s.Must(os.WriteFile(file, []byte(source), 0o600))
		return reviewer.get("/policy")
	}
	reviewer.get("/policy").shows("does not load")
	withFile("rulez:").shows("does not load")
	withFile(controlled).omits("The file on the host")
	withFile(looser).shows("is not the policy in force", "makes it a proposal")
	s.Must(s.Gate.Load(rig.ParsePolicy(t, looser), file))
	withFile(looser).shows("It is proposed")
	s.signPolicy("owner", evidence.Reject)
	withFile(looser).shows("It was rejected", "Download the policy in force")

	state, err := s.Store.Service(t.Context())
	s.Must(err)
	download := reviewer.get(fmt.Sprint("/policy/", state.PolicyEntry, "/yaml")).is(http.StatusOK)
	withFile(download.html).omits("The file on the host")
	reviewer.get(fmt.Sprint("/policy/", state.PolicyEntry+1, "/yaml")).is(http.StatusNotFound)
}

func TestAgentsShowsWhatIsApprovedAndWhatHasDrifted(t *testing.T) {
	t.Parallel()
	s := bareSite(t, storetest.SQLite(t))
	s.Start(gatetest.Policy, false)
	s.Person("reviewer", "QA reviewer", "qa")
	reviewer, config := s.as("reviewer"), s.Ask("close", `{}`).Now().Config
	seen, err := inspect.RecordedAs(t.Context(), s.Store.Reader, rig.ParsePolicy(t, gatetest.Policy), config.Hash)
	s.Must(err)
	approved := "\n  baseline:" + strings.ReplaceAll("\n"+seen.Agents[0].Baseline, "\n", "\n    ")
	for baseline, want := range map[string]string{"": "No baseline", approved: "Approved", "\n  baseline: {model: another}": "Drifted"} {
		s.Start(gatetest.Policy+"workflows:\n- name: deviations\n  agents: [agent_clerk]"+baseline, false)
		reviewer.get("/agents").shows(want)
		reviewer.get("/agents/" + config.Hash).shows(want)
	}
}
